//! One entry for each rule: its name, what is wrong, the fix, and its ground.

use super::rule::Ground::{self, Header, Refused, Request, WrongResult};

super::rule::rules! {
    // Views
    SizeOverflow: "{field} does not fit in 64 bits", "use smaller sizes", Request;
    BufferTooShort: "{field} holds {value} B, but the view spans {limit} B", "give at least {limit} B, or a smaller extent",
        WrongResult("the driver never checks pageable host ends, and writes past them");
    OutOfBounds: "{field} is {value}, outside a size of {limit}", "move or shrink the box", Refused;
    NoSuchIndex: "{field} {value} does not exist", "use an index below {limit}", Request;
    PitchBelowRow: "{field} {value} B is below the {limit} B that a row takes", "use at least {limit} B", Refused;
    SliceHeightBelowRows: "{field} {value} is below the {limit} rows that a slice takes", "use at least {limit}", Refused;
    SliceStrideNotRows: "{field} {value} B is not a multiple of the row stride, {limit} B",
        "use {rounded} B, or copy slice by slice", Request;
    NegativeStride: "{field} is negative (-{value} B)", "a pitched copy cannot reverse, so make a forward copy first", Request;
    BroadcastStride: "{field} is 0, which broadcasts", "a pitched copy cannot repeat elements, so expand them first", Request;
    TransposedStrides: "{field} {value} B is below an inner stride of {limit} B",
        "a pitched copy cannot transpose, so put the axes in row-major order", Request;
    InnerStride: "{field} {value} B is not the element size, {limit} B", "copy slice by slice, or pack the rows first", Request;
    NotContiguous: "the {field} has gaps between its rows or slices", "use a packed view", Request;
    PartialElement: "{field} {value} B is not a whole number of {limit} B elements", "use a multiple of {limit} B",
        WrongResult("array copies and linear textures take parts of texels");
    ElementSize: "{field} is {value} B, but the array's elements take {limit} B", "use a type of {limit} B",
        WrongResult("bytes are copied across texel boundaries");
    ElementType: "{field} is {value:format}, but the array stores {limit:format}",
        "use the array's type, and cast the view to reinterpret it", Request;
    PlanarAccess: "{field} {value:format} is stored in {limit} planes", "use one plane at a time", Request;
    PlanesOverlap: "{field} {value} shares bytes with plane {limit}", "correct the planes' offsets or pitches", Request;
    ExtentMismatch: "{field} is {value}, but the other end's is {limit}", "crop both ends to one extent", Request;
    TooManyAxes: "{field} is {value}, but this block takes at most {limit}", "use one slice or row, or a block with more axes", Request;

    // Any block
    UnknownValue: "{field} {value} is not a known value", "use one of the header's constants", Refused;
    UnknownFlags: "{field} has the unknown bits {value:hex}", "clear them", Refused;
    ReservedNotZero: "{field} is reserved but not zero", "start from `Default::default()`",
        Header("reserved fields and unused flags must be zero");
    NullAddress: "{field} is null", "fill in the field that the memory type or tag selects",
        WrongResult("tensor maps encode a null address, and host ends are dereferenced");
    ZeroSize: "{field} is 0", "use at least 1", Header("sizes must not be zero");
    TooLarge: "{field} {value} is above this device's limit of {limit}", "use at most {limit}",
        WrongResult("the driver refuses most such sizes, but keeps only the low 32 bits of the largest");
    NeedsNewerDriver: "{field} {value:format} is unknown to this driver", "install a driver for CUDA {limit:version} or later", Refused;
    NotOnThisDevice: "{field} {value} is not available on this device", "choose another, or use a newer GPU", Refused;

    // What only the driver knows
    PastAllocation: "{field} needs {value} B, but its allocation ends after {limit} B", "shrink the extent or the pitch",
        WrongResult("device copies are refused, but textures and tensor maps read the neighbouring allocation");
    NotDeviceMemory: "{field} {value:hex} is not device memory", "tag host memory HOST, or pass a live device address", Refused;
    NotHostMemory: "{field} {value:hex} is device memory but is tagged HOST", "tag it DEVICE", Request;

    // Copies and fills
    UnknownMemoryType: "{field} {value} is none of HOST, DEVICE, ARRAY and UNIFIED", "set it to where the memory lives", Refused;
    Overlap: "the {field} share bytes", "use `copy_within`, or separate the boxes",
        WrongResult("a 4096 x 4096 B copy one row down delivered 71,488 wrong bytes");
    BatchDependency: "{field} {value} touches bytes that member {limit} writes", "put them in separate batches",
        Header("the members of a batch run in no order");
    BatchNullStream: "a batch cannot run on the {field}", "use a stream of your own", Refused;
    FillElementSize: "{field} is {value} B", "fill with 1, 2 or 4 B values", Refused;
    FillValue: "{field} {value:hex} does not fit in {limit} B", "use a wider element or a smaller value", Refused;
    FillAlignment: "{field} {value} is not a multiple of the {limit} B element", "align it, or fill bytes", Refused;
    PitchedElementSize: "{field} is {value} B", "ask `cuMemAllocPitch` for 4, 8 or 16 B", Refused;

    // Arrays
    ChannelCount: "{field} {value} is not 1, 2 or 4", "for RGB, use 4 channels", Refused;
    BuiltInChannels: "{field} is {value}, but the format has {limit} built in", "use {limit}", Refused;
    DepthWithoutHeight: "{field} is {value} but height is 0", "give a height, or make the array layered", Refused;
    CubemapNotSquare: "a cubemap's {field} is {value} but its width {limit}", "make the faces square", Refused;
    CubemapFaces: "a cubemap's {field} is {value}", "use {limit} faces for each cube, and LAYERED for several cubes", Refused;
    GatherShape: "{field} is set on an array that is not plain 2D", "drop it, or use a 2D array", Refused;
    CompressedShape: "{field} {value:format} is block-compressed, but the array is 1D", "give it a height", Refused;
    SurfaceFormat: "{field} {value:format} cannot back a surface", "use an uncompressed format", Refused;
    VideoFlag: "{field} {value:format} is a video format", "set VIDEO_ENCODE_DECODE", Refused;
    LevelCount: "{field} is {value}, but this shape has room for {limit}", "use 1 to {limit} levels",
        WrongResult("the count is clamped in silence");
    DescriptorNot2D: "the array's {field} cannot be said in a `CUDA_ARRAY_DESCRIPTOR`", "use the 3D descriptor", Request;

    // Textures and surfaces
    TextureAlignment: "{field} {value:hex} is not a multiple of {limit} B, as textures require",
        "start the view at an aligned element, or use an array", Refused;
    TexturePitchAlignment: "{field} {value} B is not a multiple of {limit} B, as textures require", "use {rounded} B", Refused;
    TexturePitchBelowRow: "texture {field} {value} B is below the {limit} B that a row takes", "use at least {limit} B",
        WrongResult("the texture is created, and its rows overlap");
    LinearTextureFormat: "{field} {value:format} cannot be sampled from linear or pitched memory", "use an array, or a plain format", Refused;
    AddressModeNeedsNormalized: "{field} is WRAP or MIRROR, which pixel coordinates ignore (a zeroed descriptor means WRAP)",
        "use CLAMP or BORDER, or normalised coordinates", WrongResult("fetches clamp");
    MipmapNeedsNormalized: "a mipmapped texture's {field} lack NORMALIZED_COORDINATES", "set it, and scale the coordinates",
        WrongResult("coordinates are taken as normalised all the same");
    MipmapClampZero: "{field} is 0, which hides every level but the first", "use {limit}, or make the texture on level 0",
        WrongResult("every fetch reads level 0");
    LevelClampOrder: "{field} {value:float} is not at or below the upper clamp, {limit:float}", "order the clamps, and avoid NaN",
        Header("the two clamps bound the level");
    IntegerNotNormalizable: "{field} {value:format} cannot be read as normalised floats", "read it as integers",
        WrongResult("fetches return the raw bits, so `u32::MAX` reads as NaN");
    SeamlessNeedsCubemap: "{field} is set on a texture that is not a cubemap", "drop it", Header("seamless filtering needs a cubemap");
    ViewNeedsArray: "a {field} is given for linear or pitched memory", "drop it, or use an array", Header("views are for arrays");
    ViewFormat: "{field} {value:format} cannot reinterpret an array of {limit:format}",
        "keep the element size, and store compressed blocks as 2 or 4 channels of u32", Refused;
    ViewExtent: "view {field} is {value}, but the array calls for {limit}", "use {limit}", Refused;
    ViewRange: "view {field} is {value}, above {limit}", "keep first <= last, both inside the array", Refused;
    SurfaceNeedsArray: "a surface's {field} is not an array", "use an array, or one level of a mipmap", Refused;
    SurfaceFlag: "the array's {field} lack SURFACE_LDST", "create it with that flag", Header("surfaces need SURFACE_LDST");

    // Tensor maps
    TensorRank: "{field} is {value}", "use 1 to 5 axes, and at least 3 when interleaved", Refused;
    TensorAlignment: "{field} {value:hex} is not a multiple of {limit} B, as tensor maps require", "start the view at an aligned element", Refused;
    TensorStride: "{field} {value} B is not a multiple of {limit} B, as tensor maps require", "pad to {rounded} B", Refused;
    TensorRange: "{field} {value} is above {limit}", "use at most {limit}", Refused;
    TensorBoxRow: "{field} {value} B is not a multiple of {limit} B", "use {rounded} B", Refused;
    TensorSwizzleSpan: "{field} {value} B exceeds the swizzle's {limit} B", "narrow the box, or widen the swizzle", Refused;
    TensorNanFill: "{field} asks for NaN, but the data type is not floating-point", "fill with zero", Refused;
    TensorPacking: "{field} is {value}, but the sub-byte data type calls for {limit}", "follow the type's packing",
        Header("sub-byte types fix the first dimension, the box, the interleave and the swizzle");
    TensorStoreTail: "{field} {value} B is not a multiple of {limit} B, so a store writes past each row's end",
        "widen the view to {rounded} B a row", WrongResult("rows of 50 B had 14 B written after them");
}
