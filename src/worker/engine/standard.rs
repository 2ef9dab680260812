//! Changes to the standard library: what Boa lacks, and what must come from the host.

use boa_engine::object::FunctionObjectBuilder;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsString, JsValue, NativeFunction, js_string};

use super::session::Session;
use super::{bridge, prelude};
use crate::worker::source;

/// Reading one of these from a promise shows that an `await` was forgotten.
const NEVER_ON_A_PROMISE: &[&str] = &["output", "success", "map", "filter", "forEach"];

pub fn install(context: &mut Context) -> JsResult<()> {
    let math = context.intrinsics().objects().math();
    prelude::wrap(&math, js_string!("random"), context, |_, _, context| {
        Ok(Some(Session::of(context).random().into()))
    })?;

    let classes = context.intrinsics().constructors();
    let (number, bigint, date) =
        (classes.number().prototype(), classes.bigint().prototype(), classes.date().prototype());
    for (object, name, module, export) in [
        (&classes.array().constructor(), "fromAsync", "arrays", "fromAsync"),
        (&number, "toLocaleString", "locale", "formatNumber"),
        (&bigint, "toLocaleString", "locale", "formatNumber"),
        (&date, "toLocaleString", "dates", "formatDateAndTime"),
        (&date, "toLocaleDateString", "dates", "formatDate"),
        (&date, "toLocaleTimeString", "dates", "formatTime"),
    ] {
        let method = NativeFunction::from_copy_closure(move |this, arguments, context| {
            prelude::call(module, export, &[std::slice::from_ref(this), arguments].concat(), context)
        });
        prelude::define(
            object,
            JsString::from(name),
            FunctionObjectBuilder::new(context.realm(), method).name(name).build(),
        );
    }
    notice_forgotten_awaits(context);
    hide_markers(context)?;
    widen_date_parsing(context)
}

fn notice_forgotten_awaits(context: &Context) {
    let prototype = context.intrinsics().constructors().promise().prototype();
    for &name in NEVER_ON_A_PROMISE {
        let set = NativeFunction::from_copy_closure(move |this, arguments, context| {
            let value = arguments.get_or_undefined(0).clone();
            this.to_object(context)?.create_data_property(JsString::from(name), value, context).map(JsValue::from)
        });
        prelude::define_accessor(&prototype, name, NativeFunction::from_fn_ptr(bridge::warn_of_promise), set, context);
    }
    let to_string = NativeFunction::from_fn_ptr(|this, arguments, context| {
        bridge::warn_of_promise(this, arguments, context).map(|_| js_string!("[object Promise]").into())
    });
    prelude::define(&prototype, js_string!("toString"), to_string.to_js_function(context.realm()));
}

fn hide_markers(context: &mut Context) -> JsResult<()> {
    let prototype = context.intrinsics().constructors().function().prototype();
    let to_string = NativeFunction::from_copy_closure_with_captures(
        |this, _, original: &JsObject, context| {
            let code = original.call(this, &[], context)?.to_string(context)?.to_std_string_lossy();
            Ok(js_string!(source::without_markers(&code)).into())
        },
        prelude::method(&prototype, js_string!("toString"), context)?,
    );
    prelude::define(&prototype, js_string!("toString"), to_string.to_js_function(context.realm()));
    Ok(())
}

/// Boa reads little but the ISO format, and its `Date` does not look up `Date.parse`, so both are replaced.
fn widen_date_parsing(context: &mut Context) -> JsResult<()> {
    fn parse(text: &JsValue, strict: &JsObject, context: &mut Context) -> JsResult<JsValue> {
        let text = [text.to_string(context)?.into()];
        let time = strict.call(&JsValue::undefined(), &text, context)?;
        if time.as_number().is_some_and(f64::is_nan) {
            prelude::call("dates", "parse", &text, context)
        } else {
            Ok(time)
        }
    }

    let class = context.intrinsics().constructors().date();
    let (original, prototype) = (class.constructor(), class.prototype());
    let strict = prelude::method(&original, js_string!("parse"), context)?;
    let construct = NativeFunction::from_copy_closure_with_captures(
        |new_target, arguments, (original, strict): &(JsObject, JsObject), context| {
            let Some(new_target) = new_target.as_constructor() else {
                return original.call(&JsValue::undefined(), &[], context);
            };
            let date = match arguments {
                [text] if text.is_string() => {
                    original.construct(&[parse(text, strict, context)?], Some(&new_target), context)
                }
                _ => original.construct(arguments, Some(&new_target), context),
            };
            date.map(JsValue::from)
        },
        (original.clone(), strict.clone()),
    );
    let date = FunctionObjectBuilder::new(context.realm(), construct).name("Date").length(7).constructor(true).build();
    for key in [js_string!("prototype"), js_string!("now"), js_string!("UTC")] {
        prelude::define(&date, key.clone(), original.get(key, context)?);
    }
    let parse = NativeFunction::from_copy_closure_with_captures(
        |_, arguments, strict, context| parse(arguments.get_or_undefined(0), strict, context),
        strict,
    );
    prelude::define(
        &date,
        js_string!("parse"),
        FunctionObjectBuilder::new(context.realm(), parse).name("parse").length(1).build(),
    );
    prelude::define(&prototype, js_string!("constructor"), date.clone());
    prelude::define(&context.global_object(), js_string!("Date"), date);
    Ok(())
}
