import Papa from "papaparse";

export default ({ docs }) => {
  const rows = docs["editing.md"].split("\n").map((line, index) => ({ index, share: index / 7, line, blank: !line }));
  return [",", "\t", "/"].map((delimiter) => {
    const csv = Papa.unparse(rows, { delimiter });
    return [csv, Papa.parse(csv, { delimiter, header: true, dynamicTyping: true }), Papa.parse(csv, { preview: 3 })];
  });
};
