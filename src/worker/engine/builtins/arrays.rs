//! `unshift` and `splice` that move a block of memory, and sorting in Node's order.

use std::ops::Range;

use boa_engine::object::IndexPropertyValues;
use boa_engine::object::builtins::{JsArray, JsTypedArray};
use boa_engine::property::PropertyDescriptor;
use boa_engine::{Context, JsArgs, JsObject, JsResult, JsValue, js_string};

use super::{numbers, sorting};
use crate::worker::engine::patching::{self, Attempt, put};

/// Boa moves fewer elements than this quickly enough.
const MANY_ELEMENTS: usize = 16;

pub fn install(context: &mut Context) -> JsResult<()> {
    let classes = context.intrinsics().constructors();
    let (array, typed_array) = (classes.array().prototype(), classes.typed_array().prototype());
    patching::wrap(&array, js_string!("unshift"), context, unshift)?;
    patching::wrap(&array, js_string!("splice"), context, splice)?;
    patching::wrap(&array, js_string!("sort"), context, sort)?;
    patching::wrap(&typed_array, js_string!("sort"), context, sort_typed)?;
    patching::replace_method(&array, js_string!("toSorted"), context, |original, this, arguments, context| {
        if !arguments.get_or_undefined(0).is_callable() {
            return original.call(this, arguments, context);
        }
        let object = this.to_object(context)?;
        let values =
            (0..length_of(&object, context)?).map(|index| object.get(index, context)).collect::<JsResult<Vec<_>>>()?;
        Ok(sort(&JsArray::from_iter(values, context).into(), arguments, context)?.unwrap_or_default())
    })?;
    patching::replace_method(&typed_array, js_string!("toSorted"), context, |original, this, arguments, context| {
        if !arguments.get_or_undefined(0).is_callable() {
            return original.call(this, arguments, context);
        }
        let copy = JsTypedArray::from_object(this.to_object(context)?)?.slice(None, None, context)?;
        Ok(sort_typed(&copy.into(), arguments, context)?.unwrap_or_default())
    })
}

fn length_of(object: &JsObject, context: &mut Context) -> JsResult<u64> {
    object.get(js_string!("length"), context)?.to_length(context)
}

/// An array with no holes and nothing unusual about it, whose elements lie in one block.
struct Plain {
    array: JsObject,
    length: usize,
}

impl Plain {
    fn of(value: &JsValue, context: &mut Context) -> JsResult<Option<Self>> {
        let Some(array) = value.as_object().filter(JsObject::is_array) else { return Ok(None) };
        let length = match array.borrow().properties().index_property_values() {
            IndexPropertyValues::SparseElement(_) | IndexPropertyValues::SparseProperty(_) => return Ok(None),
            dense => dense.len(),
        };
        let stated = array.borrow().properties().get(&js_string!("length").into());
        let is_plain = length >= MANY_ELEMENTS
            && stated.is_some_and(|it| it.writable() == Some(true) && it.value() == Some(&length.into()))
            && array.is_extensible(context)?
            && array.get(js_string!("constructor"), context)?
                == context.intrinsics().constructors().array().constructor().into();
        Ok(is_plain.then_some(Self { array, length }))
    }

    /// Returns the new length.
    fn replace(self, range: Range<usize>, items: &[JsValue], context: &mut Context) -> JsResult<usize> {
        let (overwriting, more) = items.split_at(items.len().min(range.len()));
        let indexes = (range.start..).zip(overwriting).chain((self.length..).zip(more));
        indexes.for_each(|(index, item)| put(&self.array, index, item.clone()));

        let (from, length) = (range.start + overwriting.len(), self.length + items.len() - range.len());
        self.rotate_left(from, if more.is_empty() { range.end - from } else { self.length - from });
        (length..self.length)
            .rev()
            .try_for_each(|index| self.array.delete_property_or_throw(index, context).map(drop))?;
        let stated = PropertyDescriptor::builder().value(length).writable(true).enumerable(false).configurable(false);
        self.array.insert_property(js_string!("length"), stated);
        Ok(length)
    }

    /// Rotates the elements from the index `from` on.
    fn rotate_left(&self, from: usize, count: usize) {
        fn locate<T>(elements: &[T]) -> *mut [T] {
            let start = std::ptr::with_exposed_provenance_mut(elements.as_ptr().expose_provenance());
            std::ptr::slice_from_raw_parts_mut(start, elements.len())
        }
        let array = self.array.borrow_mut();
        // SAFETY: Boa shows the block only through a shared iterator, but it is a heap vector that the array owns. The
        // array is borrowed exclusively, the iterator is not used again, and a rotation neither makes nor drops a value.
        unsafe {
            match array.properties().index_property_values() {
                IndexPropertyValues::DenseI32(all) => (*locate(&all.as_slice()[from..])).rotate_left(count),
                IndexPropertyValues::DenseF64(all) => (*locate(&all.as_slice()[from..])).rotate_left(count),
                IndexPropertyValues::DenseElement(all) => (*locate(&all.as_slice()[from..])).rotate_left(count),
                _ => unreachable!("overwriting and appending keep the elements in one block"),
            }
        }
    }
}

fn unshift(this: &JsValue, items: &[JsValue], context: &mut Context) -> Attempt {
    Plain::of(this, context)?.map(|plain| plain.replace(0..0, items, context).map(JsValue::from)).transpose()
}

fn splice(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    // Any other kind of argument has a conversion that a script can observe.
    let (start, count) =
        (arguments.get_or_undefined(0).as_number(), arguments.get(1).map_or(Some(f64::MAX), JsValue::as_number));
    let (Some(start), Some(count)) = (start, count) else { return Ok(None) };
    let Some(plain) = Plain::of(this, context)? else { return Ok(None) };
    // The casts make zero of NaN and of negative numbers, as the standard does.
    let start =
        if start <= -1.0 { plain.length.saturating_sub(-start as usize) } else { plain.length.min(start as usize) };
    let range = start..start + (count as usize).min(plain.length - start);
    let removed: Vec<_> = range.clone().filter_map(|index| patching::own_value(&plain.array, index)).collect();
    plain.replace(range, arguments.get(2..).unwrap_or_default(), context)?;
    Ok(Some(JsArray::from_iter(removed, context).into()))
}

fn order(compare: &JsObject, first: &JsValue, second: &JsValue, context: &mut Context) -> JsResult<f64> {
    numbers::to_number(&compare.call(&JsValue::undefined(), &[first.clone(), second.clone()], context)?, context)
}

/// Without a comparator every way of sorting gives the same order, so that is left to Boa.
fn sort(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let Some(compare) = arguments.get_or_undefined(0).as_callable() else { return Ok(None) };
    let object = this.to_object(context)?;
    let (length, mut values) = (length_of(&object, context)?, Vec::new());
    for index in 0..length {
        if object.has_property(index, context)? {
            values.push(object.get(index, context)?);
        }
    }
    let (mut defined, undefined): (Vec<_>, Vec<_>) = values.iter().partition(|value| !value.is_undefined());
    sorting::timsort(&mut defined, |first, second| order(&compare, first, second, context).map(|order| order < 0.0))?;
    for (index, value) in defined.into_iter().chain(undefined).enumerate() {
        object.set(index, value.clone(), true, context)?;
    }
    (values.len() as u64..length).try_for_each(|hole| object.delete_property_or_throw(hole, context).map(drop))?;
    Ok(Some(object.into()))
}

fn sort_typed(this: &JsValue, arguments: &[JsValue], context: &mut Context) -> Attempt {
    let array = this.as_object().and_then(|object| JsTypedArray::from_object(object).ok());
    let (Some(array), Some(compare)) = (array, arguments.get_or_undefined(0).as_callable()) else { return Ok(None) };
    let values = (0..array.length(context)?).map(|index| array.get(index, context)).collect::<JsResult<Vec<_>>>()?;
    let mut is_after =
        |first: &JsValue, second: &JsValue| order(&compare, first, second, context).map(|order| order > 0.0);
    for (index, value) in sorting::merge_sort(&values, &mut is_after)?.into_iter().enumerate() {
        array.set(index, value.clone(), true, context)?;
    }
    Ok(Some(this.clone()))
}
