import Big from "big.js";

export default ({ docs }) =>
  Object.values(docs).map(({ length }) => {
    const size = new Big(length).div(1024);
    return [size.sqrt().toFixed(18), size.pow(7).toExponential(12), size.mod("0.37").toNumber(), size.round(2)];
  });
