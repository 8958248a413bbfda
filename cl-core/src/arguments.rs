//! What can be passed to a kernel.

use alloc::sync::Arc;
use alloc::vec::Vec;
use core::ptr::NonNull;

use codeobj::ArgumentKind;
use zerocopy::{Immutable, IntoBytes};

use crate::history::{Access, Resource};
use crate::launch::Payload;
use crate::{Buffer, Kernel, LaunchProblem, View, ViewMut};

/// One argument of a kernel.
///
/// | The kernel takes | Pass |
/// |---|---|
/// | a number, vector or struct | a type of the same size with no padding, or [`Bytes`] |
/// | a pointer that it only reads through | `&buffer`, or a [`View`] |
/// | a pointer that it may write through | `&mut buffer`, or a [`ViewMut`] |
/// | a `local` pointer | [`Local`] |
/// | a `pipe` | `&mut pipe` |
/// | a `queue_t` | `DeviceQueue` |
/// | an image | `&image`, or `&mut image` if it may write there |
/// | a sampler | `&sampler` |
/// | a null or untracked pointer | [`RawPointer`] |
pub trait Argument {
    #[doc(hidden)]
    fn value(&self) -> Value<'_>;
}

/// All the arguments of a kernel: a tuple of up to 24 [`Argument`]s, or a slice of `&dyn Argument`.
pub trait Arguments {
    #[doc(hidden)]
    fn values(&self) -> impl AsRef<[Value<'_>]>;
}

/// Local memory for each work-group.
#[derive(Clone, Copy, Debug)]
pub struct Local {
    bytes: usize,
}

impl Local {
    /// Room for `len` elements.
    pub const fn array<T>(len: usize) -> Self {
        Self { bytes: len.saturating_mul(size_of::<T>()) }
    }
}

/// The bytes of an argument that is passed by value.
#[derive(Clone, Copy, Debug)]
pub struct Bytes<'a>(pub &'a [u8]);

/// A GPU address that no buffer is tracked for. Zero is the null pointer.
#[derive(Clone, Copy, Debug)]
pub struct RawPointer(pub u64);

/// An argument, ready to be checked and written. It cannot be named outside this crate.
#[derive(Clone, Copy)]
pub struct Value<'a>(pub(crate) Form<'a>);

#[derive(Clone, Copy)]
pub(crate) enum Form<'a> {
    Bytes(&'a [u8]),
    Pointer(ArgumentKind, u64, Option<(&'a Arc<Resource>, Access)>),
    Local(usize),
    #[cfg(feature = "images")]
    Described(Described<'a>),
}

/// An image or a sampler, which a kernel gets as the address of its descriptor.
#[cfg(feature = "images")]
#[derive(Clone, Copy)]
pub(crate) struct Described<'a> {
    pub kind: ArgumentKind,
    pub descriptor: &'a Arc<Resource>,
    pub texels: Option<&'a Arc<Resource>>,
    pub access: Access,
}

impl<'a> Value<'a> {
    /// The kind and the size of parameter that takes this.
    #[inline(always)]
    fn signature(self) -> (ArgumentKind, usize) {
        match self.0 {
            Form::Bytes(bytes) => (ArgumentKind::ByValue, bytes.len()),
            Form::Pointer(kind, ..) => (kind, size_of::<u64>()),
            Form::Local(_) => (ArgumentKind::DynamicSharedPointer, size_of::<u32>()),
            #[cfg(feature = "images")]
            Form::Described(described) => (described.kind, size_of::<u64>()),
        }
    }

    #[inline(always)]
    fn of_view<T>(view: View<'a, T>, access: Access) -> Self {
        Self(Form::Pointer(ArgumentKind::GlobalBuffer, view.address, Some((view.resource, access))))
    }

    #[cfg(feature = "images")]
    #[inline(always)]
    fn of_image(image: &'a crate::Image, access: Access) -> Self {
        let (descriptor, texels) = (&image.descriptor, Some(View::from(&image.texels).resource));
        Self(Form::Described(Described { kind: ArgumentKind::Image, descriptor, texels, access }))
    }
}

impl Payload for [Value<'_>] {
    #[inline(always)]
    fn check(&self, kernel: &Kernel, mut local_end: u64) -> Result<u64, LaunchProblem> {
        if self.len() != kernel.parameters.len() {
            return Err(LaunchProblem::ArgumentCount {
                expected: kernel.parameters.len(),
                given: self.len(),
            });
        }
        for (index, (value, parameter)) in self.iter().zip(&kernel.parameters).enumerate() {
            let (kind, size) = value.signature();
            parameter.check(index, kind, size)?;
            if let Form::Local(bytes) = value.0 {
                parameter.place_local(&mut local_end, bytes);
            }
        }
        Ok(local_end)
    }

    #[inline(always)]
    fn for_each_use(&self, mut visit: impl FnMut(&Arc<Resource>, Access)) {
        for value in self {
            if let Form::Pointer(_, _, Some((resource, access))) = value.0 {
                visit(resource, access);
            }
            #[cfg(feature = "images")]
            if let Form::Described(Described { descriptor, texels, access, .. }) = value.0 {
                visit(descriptor, Access::Read);
                texels.into_iter().for_each(|texels| visit(texels, access));
            }
        }
    }

    #[inline(always)]
    unsafe fn write(&self, kernel: &Kernel, mut local_end: u64, arguments: NonNull<u8>) {
        for (value, parameter) in self.iter().zip(&kernel.parameters) {
            // SAFETY: the parameter lies within the arguments, and the value has its size.
            let put = |bytes: &[u8]| unsafe {
                arguments
                    .add(parameter.offset as usize)
                    .copy_from_nonoverlapping(NonNull::from(bytes).cast(), bytes.len());
            };
            match value.0 {
                Form::Bytes(bytes) => put(bytes),
                Form::Pointer(_, address, _) => put(&address.to_le_bytes()),
                Form::Local(bytes) => put(&parameter.place_local(&mut local_end, bytes).to_le_bytes()),
                #[cfg(feature = "images")]
                Form::Described(described) => put(&described.descriptor.address.to_le_bytes()),
            }
        }
    }
}

macro_rules! arguments {
    ($([$($generics:tt)*] $argument:ty => |$this:ident| $value:expr;)*) => {$(
        impl<$($generics)*> Argument for $argument {
            #[inline(always)]
            fn value(&self) -> Value<'_> {
                let $this = self;
                $value
            }
        }
    )*};
}

arguments! {
    [T: IntoBytes + Immutable] T => |value| Value(Form::Bytes(value.as_bytes()));
    [] Bytes<'_> => |bytes| Value(Form::Bytes(bytes.0));
    [] Local => |local| Value(Form::Local(local.bytes));
    [] RawPointer => |pointer| Value(Form::Pointer(ArgumentKind::GlobalBuffer, pointer.0, None));
    [T] &Buffer<T> => |buffer| Value::of_view(View::from(*buffer), Access::Read);
    [T] &mut Buffer<T> => |buffer| Value::of_view(View::from(&**buffer), Access::Write);
    [T] View<'_, T> => |view| Value::of_view(*view, Access::Read);
    [T] ViewMut<'_, T> => |view| Value::of_view(view.0, Access::Write);
}

#[cfg(feature = "images")]
arguments! {
    [] &crate::Image => |image| Value::of_image(image, Access::Read);
    [] &mut crate::Image => |image| Value::of_image(image, Access::Write);
    [] &crate::Sampler => |sampler| Value(Form::Described(Described {
        kind: ArgumentKind::Sampler,
        descriptor: &sampler.descriptor,
        texels: None,
        access: Access::Read,
    }));
}

impl Arguments for &[&dyn Argument] {
    fn values(&self) -> impl AsRef<[Value<'_>]> {
        self.iter().map(|argument| argument.value()).collect::<Vec<_>>()
    }
}

macro_rules! tuples {
    ($($name:ident)*) => {
        impl<$($name: Argument),*> Arguments for ($($name,)*) {
            #[inline(always)]
            #[allow(non_snake_case, reason = "each element is named after its type")]
            fn values(&self) -> impl AsRef<[Value<'_>]> {
                let ($($name,)*) = self;
                [$($name.value()),*]
            }
        }
        tuples!(@shorter $($name)*);
    };
    (@shorter) => {};
    (@shorter $first:ident $($rest:ident)*) => { tuples!($($rest)*); };
}

tuples!(A B C D E F G H I J K L M N O P Q R S T U V W X);
