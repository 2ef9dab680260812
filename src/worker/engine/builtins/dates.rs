//! Reading dates as Node does, and naming the time zone.

use boa_engine::builtins::date::Date;
use boa_engine::value::PreferredType;
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, js_string};

use crate::worker::engine::{patching, prelude};

pub fn install(context: &mut Context) -> JsResult<()> {
    let class = context.intrinsics().constructors().date();
    let (constructor, prototype) = (class.constructor(), class.prototype());
    patching::replace(&constructor, context, |original, new_target, arguments, context| match arguments {
        _ if new_target.is_undefined() => with_zone(original.call(new_target, &[], context)?, context),
        [value] if !value.as_object().is_some_and(|it| it.is::<Date>()) => {
            let value = value.to_primitive(context, PreferredType::Default)?;
            let time = value.as_string().map_or(Ok(value), |text| parse(text, context))?;
            original.call(new_target, &[time], context)
        }
        _ => original.call(new_target, arguments, context),
    });
    patching::wrap(&constructor, js_string!("parse"), context, |_, arguments, context| {
        parse(arguments.get_or_undefined(0).to_string(context)?, context).map(Some)
    })?;
    ["toString", "toTimeString"].into_iter().try_for_each(|name| {
        patching::replace_method(&prototype, JsString::from(name), context, |original, this, _, context| {
            with_zone(original.call(this, &[], context)?, context)
        })
    })
}

fn parse(text: JsString, context: &mut Context) -> JsResult<JsValue> {
    prelude::call("date-parsing", "parse", &[text.into()], context)
}

fn with_zone(text: JsValue, context: &mut Context) -> JsResult<JsValue> {
    let text = text.to_string(context)?;
    let is_valid = text.ends_with(js_string!("GMT+0000").as_str());
    Ok(if is_valid { js_string!(&text, &js_string!(" (Coordinated Universal Time)")) } else { text }.into())
}
