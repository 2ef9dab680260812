//! Code that a script makes from text is lowered too, and a function shows its text as it was written.

use boa_engine::builtins::function::OrdinaryFunction;
use boa_engine::{Context, JsArgs, JsResult, JsString, JsValue, Source, js_string};

use crate::worker::engine::{patching, support, texts};
use crate::worker::source::{Setting, TextRange};

pub fn install(context: &mut Context) -> JsResult<()> {
    patching::replace(&context.intrinsics().objects().eval(), context, |original, this, arguments, context| {
        let code = lower_if_text(arguments.get_or_undefined(0), false, context)?;
        original.call(this, &[code], context)
    });
    let classes = context.intrinsics().constructors();
    for (class, keyword) in [
        (classes.function(), "function"),
        (classes.generator_function(), "function*"),
        (classes.async_function(), "async function"),
        (classes.async_generator_function(), "async function*"),
    ] {
        patching::replace(&class.constructor(), context, move |_, new_target, arguments, context| {
            make_function(keyword, new_target, arguments, context)
        });
    }
    let prototype = classes.function().prototype();
    patching::replace_method(&prototype, js_string!("toString"), context, |original, this, _, context| {
        let lowered = original.call(this, &[], context)?.to_string(context)?;
        let range = match this.as_object().filter(|it| it.is::<OrdinaryFunction>()) {
            Some(function) => {
                TextRange::of(&lowered.to_std_string_lossy()).or_else(|| support::text_of_class(&function, context))
            }
            None => None,
        };
        Ok(range.and_then(|range| texts::written(range, context)).unwrap_or(lowered).into())
    })
}

fn lower_if_text(code: &JsValue, is_strict: bool, context: &mut Context) -> JsResult<JsValue> {
    match code.as_string() {
        Some(text) => texts::lower_string(&text, Setting::Eval { is_strict }, context).map(JsValue::from),
        None => Ok(code.clone()),
    }
}

/// Takes what the name `eval` stands for, whether the caller is strict, and the code.
pub fn lower_for_direct_eval(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let code = arguments.get_or_undefined(2);
    if arguments.get_or_undefined(0).as_object() != Some(context.intrinsics().objects().eval().into()) {
        return Ok(code.clone());
    }
    lower_if_text(code, arguments.get_or_undefined(1).to_boolean(), context)
}

fn make_function(
    keyword: &str,
    new_target: &JsValue,
    arguments: &[JsValue],
    context: &mut Context,
) -> JsResult<JsValue> {
    let mut parts = arguments.iter().map(|it| it.to_string(context)).collect::<JsResult<Vec<_>>>()?;
    let body = parts.pop().unwrap_or_default();
    let parameters = parts.iter().map(JsString::to_std_string_lossy).collect::<Vec<_>>().join(",");
    let text =
        js_string!(&js_string!(format!("({keyword} anonymous({parameters}\n) {{\n")), &body, &js_string!("\n})"));
    let code = texts::lower_string(&text, Setting::Script, context)?.to_vec();
    let function = context.eval(Source::from_utf16(&code))?;
    if let (Some(function), Some(class)) = (function.as_object(), new_target.as_object()) {
        function.set_prototype(class.get(js_string!("prototype"), context)?.as_object());
    }
    Ok(function)
}
