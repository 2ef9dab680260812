//! The steps of a lowered loop. An iteration is an object that no script sees, so it also stands for "no more".

use boa_engine::builtins::iterable::create_iter_result_object;
use boa_engine::builtins::promise::Promise;
use boa_engine::builtins::proxy::Proxy;
use boa_engine::object::builtins::{JsArray, JsPromise};
use boa_engine::property::PropertyKey;
use boa_engine::{
    Context, Finalize, JsArgs, JsData, JsObject, JsResult, JsString, JsSymbol, JsValue, NativeFunction, Trace,
    js_string,
};

use crate::worker::engine::patching::{define_getter, method, own_value, put, type_error};

#[derive(Trace, Finalize, JsData)]
struct Iteration {
    source: Source,
    index: u32,
    /// Once it has ended or failed, it is not closed.
    is_open: bool,
}

#[derive(Clone, Trace, Finalize)]
enum Source {
    /// An array that nothing has taught another way to iterate, so it needs no iterator.
    Array(JsObject),
    /// For `for…in`: the object, and an array of the keys that it had at the start.
    Keys(JsObject, JsObject),
    Iterator(Protocol),
    /// `for await` over an iterator that is not asynchronous.
    Adapted(Protocol),
}

#[derive(Clone, Trace, Finalize)]
struct Protocol {
    iterator: JsObject,
    next: JsValue,
}

#[derive(Clone)]
struct Intrinsics {
    array_next: JsValue,
    is_enumerable: JsObject,
    prototype_of: JsObject,
}

pub fn install(context: &mut Context) -> JsResult<()> {
    let array_next = context.intrinsics().objects().iterator_prototypes().array().get(js_string!("next"), context)?;
    let objects = context.intrinsics().constructors().object().prototype();
    let is_enumerable = method(&objects, js_string!("propertyIsEnumerable"), context)?;
    let prototype_of = method(&context.intrinsics().objects().reflect(), js_string!("getPrototypeOf"), context)?;
    context.insert_data(Intrinsics { array_next, is_enumerable, prototype_of });
    Ok(())
}

fn intrinsics(context: &Context) -> &Intrinsics {
    context.get_data().expect("installed with the engine")
}

fn start(source: Source, context: &Context) -> JsValue {
    JsObject::new(context.root_shape(), None, Iteration { source, index: 0, is_open: true }).upcast().into()
}

fn with_iteration<T>(arguments: &[JsValue], act: impl FnOnce(&mut Iteration) -> T) -> JsResult<T> {
    let object = arguments.get_or_undefined(0).as_object();
    let mut iteration =
        object.as_ref().and_then(JsObject::downcast_mut).ok_or_else(|| type_error("not an iteration"))?;
    Ok(act(&mut iteration))
}

fn optional_method(value: &JsValue, key: impl Into<PropertyKey>, context: &mut Context) -> JsResult<Option<JsValue>> {
    Ok(Some(value.to_object(context)?.get(key, context)?).filter(|it| !it.is_null_or_undefined()))
}

fn call(function: &JsValue, this: JsValue, context: &mut Context) -> JsResult<JsValue> {
    function.as_callable().ok_or_else(|| type_error("an iterator's method is not a function"))?.call(
        &this,
        &[],
        context,
    )
}

fn as_result(value: &JsValue) -> JsResult<JsObject> {
    value.as_object().ok_or_else(|| type_error("an iterator's result is not an object"))
}

/// `None` at the end.
fn value_of(result: &JsValue, context: &mut Context) -> JsResult<Option<JsValue>> {
    let result = as_result(result)?;
    let is_done = result.get(js_string!("done"), context)?.to_boolean();
    if is_done { Ok(None) } else { result.get(js_string!("value"), context).map(Some) }
}

impl Protocol {
    fn of(items: &JsValue, iterate: Option<JsValue>, context: &mut Context) -> JsResult<Self> {
        let iterate =
            iterate.ok_or_else(|| type_error(format!("value with type `{}` is not iterable", items.type_of())))?;
        let iterator = call(&iterate, items.clone(), context)?.as_object();
        let iterator = iterator.ok_or_else(|| type_error("an iterator is not an object"))?;
        Ok(Self { next: iterator.get(js_string!("next"), context)?, iterator })
    }

    fn next(&self, context: &mut Context) -> JsResult<JsValue> {
        call(&self.next, self.iterator.clone().into(), context)
    }

    /// `None` if the iterator has no `return`.
    fn close(&self, context: &mut Context) -> JsResult<Option<JsValue>> {
        let iterator = JsValue::from(self.iterator.clone());
        let close = optional_method(&iterator, js_string!("return"), context)?;
        close.map(|close| call(&close, iterator, context)).transpose()
    }
}

fn iterates_as_built_in(iterate: Option<&JsValue>, context: &Context) -> bool {
    let objects = context.intrinsics().objects();
    iterate.and_then(JsValue::as_object) == Some(objects.array_prototype_values().into())
        && own_value(&objects.iterator_prototypes().array(), js_string!("next")).as_ref()
            == Some(&intrinsics(context).array_next)
}

pub fn iterate(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let items = arguments.get_or_undefined(0);
    let iterate = optional_method(items, JsSymbol::iterator(), context)?;
    let source = match items.as_object() {
        Some(array) if array.is_array() && iterates_as_built_in(iterate.as_ref(), context) => Source::Array(array),
        _ => Source::Iterator(Protocol::of(items, iterate, context)?),
    };
    Ok(start(source, context))
}

/// As in Node, the keys are fixed at the start, and one that has gone by its turn is passed over.
pub fn enumerate(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let object = match arguments.get_or_undefined(0) {
        nothing if nothing.is_null_or_undefined() => JsObject::with_null_proto(),
        value => value.to_object(context)?,
    };
    let Intrinsics { is_enumerable, prototype_of, .. } = intrinsics(context).clone();
    let (mut keys, mut nearer) = (Vec::new(), Vec::<JsObject>::new());
    let mut next = Some(object.clone());
    while let Some(holder) = next {
        for key in holder.own_property_keys(context)? {
            let name: JsString = match &key {
                PropertyKey::String(name) => name.clone(),
                PropertyKey::Index(index) => index.get().into(),
                PropertyKey::Symbol(_) => continue,
            };
            let stored = holder.borrow().properties().get(&key).and_then(|it| it.enumerable());
            let is_listed = match stored {
                Some(is_listed) => is_listed,
                None => is_enumerable.call(&holder.clone().into(), &[name.clone().into()], context)?.to_boolean(),
            };
            if is_listed && !is_shadowed(&key, &nearer, context)? {
                keys.push(name.into());
            }
        }
        next = if holder.is::<Proxy>() {
            prototype_of.call(&JsValue::undefined(), &[holder.clone().into()], context)?.as_object()
        } else {
            holder.prototype()
        };
        nearer.push(holder);
    }
    Ok(start(Source::Keys(object, JsArray::from_iter(keys, context).into()), context))
}

fn is_shadowed(key: &PropertyKey, nearer: &[JsObject], context: &mut Context) -> JsResult<bool> {
    nearer.iter().try_fold(false, |found, object| Ok(found || object.has_own_property(key.clone(), context)?))
}

pub fn step(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    loop {
        let (source, index) = with_iteration(arguments, |it| {
            (it.is_open, it.index) = (false, it.index.wrapping_add(1));
            (it.source.clone(), it.index.wrapping_sub(1))
        })?;
        let value = match &source {
            Source::Array(array) => element(array, index, context)?,
            Source::Keys(object, keys) => match element(keys, index, context)? {
                Some(key)
                    if !object.is::<Proxy>() && !object.has_property(key.to_property_key(context)?, context)? =>
                {
                    continue;
                }
                key => key,
            },
            Source::Iterator(protocol) | Source::Adapted(protocol) => value_of(&protocol.next(context)?, context)?,
        };
        return hand_over(value, arguments);
    }
}

fn element(array: &JsObject, index: u32, context: &mut Context) -> JsResult<Option<JsValue>> {
    match own_value(array, index) {
        None if index < array.get(js_string!("length"), context)?.to_u32(context)? => {
            array.get(index, context).map(Some)
        }
        stored => Ok(stored),
    }
}

fn hand_over(value: Option<JsValue>, arguments: &[JsValue]) -> JsResult<JsValue> {
    with_iteration(arguments, |it| it.is_open = value.is_some())?;
    Ok(value.unwrap_or_else(|| arguments.get_or_undefined(0).clone()))
}

fn open_source(arguments: &[JsValue]) -> JsResult<Option<Source>> {
    with_iteration(arguments, |it| it.is_open.then(|| it.source.clone()))
}

/// The second argument says that the loop has thrown, and then its error is the one that counts.
pub fn close(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    if let Some(Source::Iterator(protocol)) = &open_source(arguments)?
        && let Err(error) = protocol.close(context).and_then(|result| result.as_ref().map(as_result).transpose())
        && (!arguments.get_or_undefined(1).to_boolean() || error.as_engine().is_some())
    {
        return Err(error);
    }
    Ok(JsValue::undefined())
}

/// An iterable like `items` that stays ended once it has ended.
pub fn fuse(items: &JsValue, context: &mut Context) -> JsResult<JsValue> {
    if items.as_object().is_none_or(|object| object.is_array()) {
        return Ok(items.clone());
    }
    let (iteration, fused) = (iterate(items, std::slice::from_ref(items), context)?, JsObject::with_null_proto());
    let add = |key: PropertyKey, body: fn(&JsValue, &[JsValue], &JsValue, &mut Context) -> JsResult<JsValue>| {
        let function = NativeFunction::from_copy_closure_with_captures(body, iteration.clone());
        put(&fused, key, function.to_js_function(context.realm()));
    };
    add(JsSymbol::iterator().into(), |this, _, _, _| Ok(this.clone()));
    add(js_string!("next").into(), |_, _, iteration, context| next_if_open(std::slice::from_ref(iteration), context));
    add(js_string!("return").into(), |this, _, iteration, context| {
        close(this, std::slice::from_ref(iteration), context).map(|_| this.clone())
    });
    Ok(fused.into())
}

/// The result's value is read only on demand, since a hole in a pattern does not read it.
fn next_if_open(iteration: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let ended = create_iter_result_object(JsValue::undefined(), true, context);
    let Some(Source::Iterator(protocol)) = &take_source(iteration)? else { return Ok(ended) };
    let given = as_result(&protocol.next(context)?)?;
    if given.get(js_string!("done"), context)?.to_boolean() {
        return Ok(ended);
    }
    with_iteration(iteration, |it| it.is_open = true)?;
    let value = NativeFunction::from_copy_closure_with_captures(
        |_, _, given: &JsObject, context| given.get(js_string!("value"), context),
        given,
    );
    let result = JsObject::with_null_proto();
    define_getter(&result, "value", value, context);
    Ok(result.into())
}

/// The source if it is open, which it then is not until it has given a value.
fn take_source(arguments: &[JsValue]) -> JsResult<Option<Source>> {
    with_iteration(arguments, |it| std::mem::take(&mut it.is_open).then(|| it.source.clone()))
}

pub fn iterate_async(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let items = arguments.get_or_undefined(0);
    let source = match optional_method(items, JsSymbol::async_iterator(), context)? {
        None => Source::Adapted(Protocol::of(items, optional_method(items, JsSymbol::iterator(), context)?, context)?),
        iterate => Source::Iterator(Protocol::of(items, iterate, context)?),
    };
    Ok(start(source, context))
}

/// Gives what the loop awaits.
pub fn next(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    match &take_source(arguments)? {
        Some(Source::Iterator(protocol)) => protocol.next(context),
        Some(Source::Adapted(protocol)) => adapt(protocol.next(context), context),
        _ => Ok(JsValue::undefined()),
    }
}

/// Takes what the loop has awaited.
pub fn take(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    hand_over(value_of(arguments.get_or_undefined(1), context)?, arguments)
}

/// Gives what the loop awaits to close the iteration, or the iteration if there is nothing to close.
pub fn call_return(_: &JsValue, arguments: &[JsValue], context: &mut Context) -> JsResult<JsValue> {
    let closing = match &open_source(arguments)? {
        Some(Source::Iterator(protocol)) => protocol.close(context)?,
        Some(Source::Adapted(protocol)) => Some(match protocol.close(context).transpose() {
            Some(result) => adapt(result, context)?,
            None => create_iter_result_object(JsValue::undefined(), true, context),
        }),
        _ => None,
    };
    Ok(closing.unwrap_or_else(|| arguments.get_or_undefined(0).clone()))
}

pub fn check_returned(_: &JsValue, arguments: &[JsValue], _: &mut Context) -> JsResult<JsValue> {
    as_result(arguments.get_or_undefined(0)).map(JsValue::from)
}

/// A promise of the same result with its value awaited.
fn adapt(result: JsResult<JsValue>, context: &mut Context) -> JsResult<JsValue> {
    let adapted = result.and_then(|result| {
        let result = as_result(&result)?;
        let is_done = result.get(js_string!("done"), context)?.to_boolean();
        let value = result.get(js_string!("value"), context)?;
        let promise = match value.as_object().filter(JsObject::is::<Promise>) {
            Some(promise) => JsPromise::from_object(promise)?,
            None => JsPromise::resolve(value, context)?,
        };
        let rewrap = NativeFunction::from_copy_closure(move |_, arguments, context| {
            Ok(create_iter_result_object(arguments.get_or_undefined(0).clone(), is_done, context))
        });
        promise.then(Some(rewrap.to_js_function(context.realm())), None, context)
    });
    adapted.or_else(|error| JsPromise::reject(error, context)).map(JsValue::from)
}
