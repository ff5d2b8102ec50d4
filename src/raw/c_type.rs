//! How a Rust type describes the C type that it stands for.

use core::ffi::c_void;

/// The oldest CUDA version that the crate is checked against.
pub const OLDEST_VERSION: u32 = 11080;

/// A Rust type that stands for a C type. [`c_struct!`](crate::c_struct) implements it for structs.
pub trait CType {
    /// The type's layout in Rust.
    const LAYOUT: Layout;
}

/// The layout of `T`. Unlike `T::LAYOUT`, it cannot be confused with zerocopy's constant of that name.
pub const fn of<T: CType>() -> Layout {
    T::LAYOUT
}

/// The size, alignment and contents of one type.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Layout {
    /// The type's name in C; empty for arrays, pointers, holes and anonymous types.
    pub name: &'static str,
    /// Size in bytes.
    pub size: usize,
    /// Alignment in bytes.
    pub align: usize,
    /// What the bytes hold.
    pub kind: Kind,
    /// For an integer that holds flags, the [`flag_prefix`](Constants::flag_prefix) of their set.
    pub flag_prefix: Option<&'static str>,
}

/// What a type's bytes hold.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum Kind {
    /// An unsigned integer.
    Unsigned,
    /// A signed integer.
    Signed,
    /// A floating-point number.
    Float,
    /// A C enum, whose signedness is the C compiler's choice.
    Enum,
    /// A pointer that Rust holds as an integer.
    Handle,
    /// `void` or `char`, which appear only behind pointers.
    Opaque,
    /// A pointer to mutable data.
    Pointer(fn() -> Layout),
    /// A pointer to constant data.
    ConstPointer(fn() -> Layout),
    /// An element type and a length.
    Array(&'static Layout, usize),
    /// A struct's fields in order, then any arms of anonymous unions that lie over them.
    Struct(&'static [Field]),
    /// A union's arms.
    Union(&'static [Field]),
    /// A hole that C leaves unnamed.
    Padding,
}

/// One field of a struct, or one arm of a union.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Field {
    /// The field's name in C.
    pub name: &'static str,
    /// Bytes from the start of the enclosing type.
    pub offset: usize,
    /// The field's type.
    pub layout: Layout,
    /// The oldest checked header that has it, if it is younger than its struct.
    pub since: Option<u32>,
}

impl Field {
    /// Describes a field of type `T`. A raw identifier's `r#` is dropped from `name`.
    pub const fn of<T: CType>(name: &'static str, offset: usize) -> Self {
        Self { name: unraw(name), offset, layout: T::LAYOUT, since: None }
    }
}

impl Layout {
    /// Describes `T`, whose C name is `name`.
    pub const fn of<T>(name: &'static str, kind: Kind) -> Self {
        Self { name, size: size_of::<T>(), align: align_of::<T>(), kind, flag_prefix: None }
    }

    /// The fields of a struct or the arms of a union; empty for other types.
    pub const fn fields(&self) -> &'static [Field] {
        match self.kind {
            Kind::Struct(fields) | Kind::Union(fields) => fields,
            _ => &[],
        }
    }

    /// The offset of a nested field, such as `["res", "linear", "devPtr"]`.
    pub const fn offset_of(&self, path: &[&str]) -> Option<usize> {
        let [name, deeper @ ..] = path else { return Some(0) };
        let mut fields = self.fields();
        while let [field, later @ ..] = fields {
            if same_bytes(field.name.as_bytes(), unraw(name).as_bytes()) {
                return match field.layout.offset_of(deeper) {
                    Some(inner) => field.offset.checked_add(inner),
                    None => None,
                };
            }
            fields = later;
        }
        None
    }
}

const fn unraw(name: &str) -> &str {
    match name.as_bytes() {
        [b'r', b'#', ..] => name.split_at(2).1,
        _ => name,
    }
}

const fn same_bytes(a: &[u8], b: &[u8]) -> bool {
    match (a, b) {
        ([], []) => true,
        ([x, a @ ..], [y, b @ ..]) => *x == *y && same_bytes(a, b),
        _ => false,
    }
}

/// One mirrored struct.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Mirror {
    /// Its layout in Rust.
    pub layout: Layout,
    /// The oldest checked header that has it.
    pub since: u32,
}

/// The named values of one C enum, set of flags or handle.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Constants {
    /// The Rust type that holds the values.
    pub type_name: &'static str,
    /// For flags, what their C names start with; `None` for an enum or a handle.
    pub flag_prefix: Option<&'static str>,
    /// The values.
    pub values: &'static [Constant],
}

/// One named value.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Constant {
    /// Its name in C.
    pub name: &'static str,
    /// Its value.
    pub value: u32,
    /// The oldest checked header that has it.
    pub since: u32,
}

macro_rules! scalars {
    ($($rust:ty = $c:literal $kind:ident,)*) => {$(
        impl CType for $rust {
            const LAYOUT: Layout = Layout::of::<Self>($c, Kind::$kind);
        }
    )*};
}

scalars! {
    bool = "bool" Unsigned,
    u8 = "unsigned char" Unsigned,
    u16 = "unsigned short" Unsigned,
    u32 = "unsigned int" Unsigned,
    u64 = "uint64_t" Unsigned,
    usize = "size_t" Unsigned,
    i8 = "signed char" Signed,
    i16 = "short" Signed,
    i32 = "int" Signed,
    i64 = "int64_t" Signed,
    isize = "ptrdiff_t" Signed,
    f32 = "float" Float,
    f64 = "double" Float,
    c_void = "void" Opaque,
}

impl<T: CType, const N: usize> CType for [T; N] {
    const LAYOUT: Layout = Layout::of::<Self>("", Kind::Array(&T::LAYOUT, N));
}

// The pointee is a function so that a struct can point to itself.
impl<T: CType> CType for *mut T {
    const LAYOUT: Layout = Layout::of::<Self>("", Kind::Pointer(|| T::LAYOUT));
}

impl<T: CType> CType for *const T {
    const LAYOUT: Layout = Layout::of::<Self>("", Kind::ConstPointer(|| T::LAYOUT));
}

#[doc(hidden)]
pub use memoffset::offset_of as __offset_of;

/// Declares a `repr(C)` struct together with its [`Layout`], so that `layout-tests` can hold it
/// against the C struct of the same name.
///
/// ```
/// use cuda_params::raw::layout;
///
/// cuda_params::c_struct! {
///     pub struct Params { pub count: u32, pub scale: f64 }
/// }
/// assert_eq!(layout::of::<Params>().offset_of(&["scale"]), Some(8));
/// ```
#[macro_export]
macro_rules! c_struct {
    (
        $(#[$meta:meta])*
        $vis:vis struct $name:ident {
            $($(#[$field_meta:meta])* $field_vis:vis $field:ident: $type:ty),* $(,)?
        }
        $(@also $overlay:expr;)*
    ) => {
        #[repr(C)]
        $(#[$meta])*
        $vis struct $name {
            $($(#[$field_meta])* $field_vis $field: $type,)*
        }

        impl $crate::raw::c_type::CType for $name {
            const LAYOUT: $crate::raw::c_type::Layout = $crate::raw::c_type::Layout::of::<Self>(
                stringify!($name),
                $crate::raw::c_type::Kind::Struct(&[$(
                    $crate::raw::c_type::Field::of::<$type>(
                        stringify!($field),
                        $crate::raw::c_type::__offset_of!($name, $field),
                    ),
                )* $($overlay,)*]),
            );
        }
    };
}
