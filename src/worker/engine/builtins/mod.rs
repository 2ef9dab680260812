//! Changes to the standard library, so that each built-in gives Node's value or a clear error.

mod arrays;
mod collections;
mod dates;
pub mod functions;
pub mod math;
pub mod numbers;
pub mod objects;
mod promises;
mod proxies;
pub mod regex;
mod sorting;
pub mod strings;
mod typed_arrays;

use boa_engine::object::FunctionObjectBuilder;
use boa_engine::{Context, JsResult, JsString, NativeFunction};

use super::{patching, prelude};

pub fn install(context: &mut Context) -> JsResult<()> {
    arrays::install(context)?;
    collections::install(context)?;
    dates::install(context)?;
    functions::install(context)?;
    math::install(context)?;
    numbers::install(context)?;
    objects::install(context)?;
    promises::install(context)?;
    proxies::install(context)?;
    regex::install(context)?;
    strings::install(context)?;
    typed_arrays::install(context);
    install_from_the_prelude(context);
    Ok(())
}

/// Each of these takes `this` as its first argument.
fn install_from_the_prelude(context: &Context) {
    let classes = context.intrinsics().constructors();
    let (date, string) = (classes.date().prototype(), classes.string().prototype());
    for (object, name, module, export) in [
        (&classes.array().constructor(), "fromAsync", "arrays", "fromAsync"),
        (&classes.array().prototype(), "toLocaleString", "arrays", "toLocaleString"),
        (&classes.typed_array().prototype(), "toLocaleString", "arrays", "toLocaleString"),
        (&classes.number().prototype(), "toLocaleString", "locale", "formatNumber"),
        (&classes.bigint().prototype(), "toLocaleString", "locale", "formatNumber"),
        (&string, "toLocaleLowerCase", "locale", "toLocaleLowerCase"),
        (&string, "toLocaleUpperCase", "locale", "toLocaleUpperCase"),
        (&date, "toLocaleString", "dates", "formatDateAndTime"),
        (&date, "toLocaleDateString", "dates", "formatDate"),
        (&date, "toLocaleTimeString", "dates", "formatTime"),
    ] {
        let method = NativeFunction::from_copy_closure(move |this, arguments, context| {
            prelude::call(module, export, &[std::slice::from_ref(this), arguments].concat(), context)
        });
        let method = FunctionObjectBuilder::new(context.realm(), method).name(name).build();
        patching::define(object, JsString::from(name), method);
    }
}
