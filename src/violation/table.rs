//! One entry for each rule: its name, what is wrong, the fix, and its ground.

use super::declare::Ground::{self, Header, Refused, Request, WrongResult};

super::declare::rules! {
    // Views
    SizeOverflow: "{field} does not fit in 64 bits", "use smaller sizes, and no negative ones",
        WrongResult("the driver's sums wrap round, so graph nodes take spans that no memory has");
    BufferTooShort: "{field} holds {value} B, but the view spans {limit} B", "give at least {limit} B, or a smaller extent",
        WrongResult("the driver never checks pageable host ends, and writes past them");
    OutOfBounds: "{field} is {value}, outside a size of {limit}", "move or shrink the box", Refused;
    NoSuchIndex: "{field} {value} does not exist", "use an index below {limit}", Request;
    PitchBelowRow: "{field} {value} B is below the {limit} B that a row takes", "use at least {limit} B", Refused;
    SliceHeightBelowRows: "{field} {value} is below the {limit} rows that a slice takes", "use at least {limit}", Refused;
    SliceStrideNotRows: "{field} {value} B is not a multiple of the row stride, {limit} B",
        "use {rounded} B, or a `Strided` view and the copier", Request;
    NegativeStride: "{field} is negative (-{value} B)", "a pitched copy cannot reverse, so use a `Strided` view and the copier", Request;
    BroadcastStride: "{field} is 0, which broadcasts", "a pitched copy cannot repeat elements, so use a `Strided` view and the copier", Request;
    TransposedStrides: "{field} {value} B is below an inner stride of {limit} B",
        "a pitched copy cannot transpose, so use a `Strided` view and the copier", Request;
    InnerStride: "{field} {value} B is not the element size, {limit} B", "a pitched copy cannot skip elements, so use a `Strided` view and the copier", Request;
    NotContiguous: "the {field} has gaps between its rows or slices", "use a packed view", Request;
    PartialElement: "{field} {value} B is not a whole number of {limit} B elements", "use a multiple of {limit} B",
        WrongResult("array copies move parts of texels");
    ElementSize: "{field} is {value} B, but the stored elements take {limit} B", "use a type of {limit} B",
        WrongResult("bytes are copied across texel boundaries");
    ElementType: "{field} is {value:format}, but the array stores {limit:format}",
        "use the array's type, and cast the view to reinterpret it", Request;
    PlanarAccess: "{field} {value:format} is stored in {limit} planes", "use one plane at a time", Refused;
    PlanesOverlap: "{field} {value} shares bytes with plane {limit}", "correct the planes' offsets or pitches", Request;
    WithinChroma: "{field} {value} lies within a chroma sample, which covers {limit} pixels", "start at a multiple of {limit}", Request;
    ExtentMismatch: "{field} is {value}, but the other end's is {limit}", "crop both ends to one extent", Request;
    WrongCount: "{field} is {value}, but {limit} is needed", "make it {limit}", Request;
    OutOfRange: "{field} {value} is above {limit}", "use at most {limit}", Request;
    OverAligned: "{field} is {value} B, but the driver aligned this memory to {limit} B", "use a type with less alignment", Request;
    TooManyAxes: "{field} is {value}, but this block takes at most {limit}",
        "use one slice or row, a block or a box with more axes, or for a copy, a `Strided` view and the copier", Request;

    // Strided views
    StridedRank: "{field} is {value}, but a strided view has at most {limit} axes", "drop axes of length 1, or copy in parts", Request;
    BeforeBuffer: "{field} is {value} B, but negative strides reach {limit} B back from it",
        "give the offset of the element whose indices are all 0", Request;
    RepeatedElement: "{field} is {value} B, within the {limit} B that an element and the axes with smaller strides span",
        "a mutable view may not name an element twice, so use a larger stride or only read", Request;
    RepeatedAxis: "{field} {value} is named twice", "name each axis once", Request;
    BroadcastLength: "{field} {value} cannot be broadcast to {limit}", "line the shapes up at their last axes, and stretch only lengths of 1", Request;
    UnevenAxes: "the elements of the new {field} {value} would not be evenly spaced", "copy to a packed buffer, and reshape that", Request;
    NeedsCopier: "the {field} is strided, and no driver call can say it", "submit the batch through a `Copier`", Request;

    // Any block
    UnknownValue: "{field} {value} is not a known value", "use one of the header's constants", Refused;
    UnknownFlags: "{field} has the unknown bits {value:hex}", "clear them", Refused;
    Undocumented: "{field} {value:hex} has no documented meaning here", "use only what the header defines",
        Header("it lists the flags, modes, hints and channel counts, though the driver lets a few others pass");
    ReservedNotZero: "{field} is reserved but not zero", "zero the whole struct first, as `Default::default()` does", Refused;
    UnusedNotZero: "{field} is {value} but has no use", "zero the whole struct first, as `Default::default()` does",
        Header("a copy's LOD and reserved fields must be zero");
    NullAddress: "{field} is null", "fill in the field that the memory type or tag selects", Refused;
    UncheckedNull: "{field} is null", "fill it in", WrongResult("a tensor map is encoded, and a batch crashes the process");
    ZeroSize: "{field} is 0", "use at least 1", Refused;
    TooLarge: "{field} is {value}{unit}, above this device's limit of {limit}{unit}", "use at most {limit}{unit}", Refused;
    Truncated: "{field} {value} does not fit in the 32 bits that the driver keeps",
        "look for a negative or unset value, or split the work into smaller parts",
        WrongResult("an array of width 2^32 + 16 gets width 16, and a 3D copy whose rows count past 2^32 moves the wrong ones");
    NeedsNewerDriver: "{field} {value:format} is unknown to this driver", "install a driver for CUDA {limit:version} or later", Refused;
    NotOnThisDevice: "{field} {value} is not available on this device", "choose another, or use a newer GPU", Refused;

    // What only the driver knows
    PastAllocation: "{field} needs {value} B, but its allocation ends after {limit} B", "shrink the extent or the pitch, or allocate more",
        WrongResult("device copies are refused, but textures and tensor maps read the neighbouring allocation");
    NotDeviceMemory: "{field} {value:hex} is not device memory", "tag host memory HOST, or pass a live device address", Refused;
    NotHostMemory: "{field} {value:hex} is device memory but is tagged HOST", "tag it DEVICE", Request;

    // Copies and fills
    UnknownMemoryType: "{field} {value} is none of HOST, DEVICE, ARRAY and UNIFIED", "set it to where the memory lives", Refused;
    ImpliedPitch: "{field} is 0, which the driver takes as {limit} B", "set it to the bytes from one row to the next", Request;
    ImpliedSliceHeight: "{field} is 0, which the driver takes as {limit} rows", "set it to the rows from one slice to the next", Request;
    EmptyCopy: "{field} is 0 while other sizes are not, so nothing is copied", "use at least 1 along each axis", Request;
    Overlap: "the {field} share bytes", "separate the boxes, or go through a second buffer, as `copy_within` does",
        WrongResult("a 4096 x 4096 B copy one row down delivered 71,488 wrong bytes");
    ArrayCopyPitch: "{field} {value} B is above the {limit} B that a copy to or from an array takes",
        "copy row by row, with a pitch of one row", WrongResult("with pinned memory, a pitch of 2 GiB or more misplaces the bytes");
    UnlikeArrays: "{field} is {value} B, but the source's is {limit} B",
        "in a batch or with a compressed array, use arrays of one element size", Refused;
    LayerStep: "{field} is {value}, but beside a 1D layered array the driver takes it as {limit}",
        "multiply the pitch by it, and make it {limit}", WrongResult("in device memory the layers lie one pitch apart, whatever the slice height");
    LayersOfOneArray: "{field} is {value} and the other end's {limit}, in one layered array or cubemap",
        "copy through a buffer or a second array", WrongResult("a copy from layer 3 to layer 1 leaves layer 1 as it was");
    WideUnalignedRows: "{field} {value} B is above {limit} B, in rows that are not aligned to 4 B like the array's",
        "align the address and the pitch with the array's x, or copy in strips of {limit} B",
        WrongResult("from an array to device memory, only about the first 32 KiB of such a row arrive");
    PackedVideoCopy: "{field} {value:format} is packed video, which the driver copies correctly only to and from the host",
        "use an end tagged HOST", WrongResult("copies to and from device memory and other arrays deliver the wrong bytes");
    BoxesOverlap: "{field} {value} overlaps box {limit}, so either might be written last", "move one, or scatter them in two calls", Request;
    BatchDependency: "{field} {value} touches bytes that member {limit} writes", "put them in separate batches",
        Header("the members of a batch run in no order");
    BatchNullStream: "a batch cannot run on the {field}", "use a stream of your own", Refused;
    FillElementSize: "{field} is {value} B", "fill with 1, 2 or 4 B values, or with any by `Copier::fill`", Refused;
    FillValue: "{field} {value:hex} does not fit in {limit} B", "use a wider element or a smaller value",
        WrongResult("a fill of bytes with 0x1234 writes 34 36 36 36");
    FillAlignment: "{field} {value} is not a multiple of the {limit} B element", "align it, or use `Copier::fill`", Refused;
    ManagedWord: "the {field} lies in managed memory, which a stream cannot write or wait for", "use a word of device memory", Request;
    PitchedElementSize: "{field} is {value} B", "ask `cuMemAllocPitch` for 4, 8 or 16 B", Refused;

    // Arrays
    ChannelCount: "{field} {value} is not 1, 2 or 4", "for RGB, use 4 channels", Refused;
    BuiltInChannels: "{field} is {value}, but the format has {limit} built in", "use {limit}", Refused;
    DepthWithoutHeight: "{field} is {value} but height is 0", "give a height, or make the array layered", Refused;
    CubemapNotSquare: "a cubemap's {field} is {value} but its width {limit}", "make the faces square", Refused;
    CubemapFaces: "a cubemap's {field} is {value}", "use {limit} faces for each cube, and LAYERED for several cubes", Refused;
    GatherShape: "{field} is set on an array that is not plain 2D", "drop it, or use a 2D array", Refused;
    GraphicsFlag: "{field} cannot be asked of a new array", "drop it", Refused;
    SparseConflict: "SPARSE does not go with {field}", "drop one of the two", Refused;
    CompressedShape: "{field} {value:format} is block-compressed, but the array is 1D", "give it a height", Refused;
    SurfaceFormat: "{field} {value:format} cannot back a surface", "use an uncompressed format", Refused;
    VideoFlag: "{field} {value:format} is a video format", "set VIDEO_ENCODE_DECODE", Refused;
    VideoShape: "{field} {value:format} is a video format, but the array is not 2D with one level",
        "use a 2D or 2D layered array", Refused;
    LayeredPlanes: "{field} {value:format} is planar, but the array is layered", "use one array for each picture",
        WrongResult("copies between device memory and the later layers of a plane deliver the wrong bytes");
    FlatPlane: "{field} is {value} and its rows take over 64 B, which the driver lays out wrongly", "give each plane at least {limit} rows",
        WrongResult("what a host copy puts into a 70 x 4 NV12 array, a device copy does not get back");
    HalfBacked: "{field} {value:format} gets less memory than copies into it write", "use a plain array of `[u8; 4]`, half as wide",
        WrongResult("a YUY2 array gets 2 B a pixel and takes copies of 4 B, which overwrite other arrays");

    VideoSize: "{field} {value} is odd, which no video format allows", "use {rounded}", Refused;
    LevelCount: "{field} is {value}, but this shape has room for {limit}", "use 1 to {limit} levels",
        WrongResult("the count is clamped in silence");
    DescriptorNot2D: "the array's {field} cannot be said in a `CUDA_ARRAY_DESCRIPTOR`", "use the 3D descriptor", Request;

    // Textures and surfaces
    TextureAlignment: "{field} {value:hex} is not a multiple of {limit} B, as textures require",
        "start the view at an aligned element, or use an array", Refused;
    TexturePitchAlignment: "{field} {value} B is not a multiple of {limit} B, as textures require", "use {rounded} B", Refused;
    TexturePitchBelowRow: "texture {field} {value} B is below the {limit} B that a row takes",
        "use at least {limit} B, rounded up to the pitch alignment of textures", WrongResult("the texture is created, and its rows overlap");
    EmptyTexture: "texture {field} {value} holds no texel", "use at least {limit}",
        WrongResult("the texture is created, and fetches read memory that it does not cover");
    LinearTextureFormat: "{field} {value:format} cannot be sampled from linear or pitched memory", "use an array, or a plain format", Refused;
    AddressModeNeedsNormalized: "{field} is WRAP or MIRROR, which pixel coordinates ignore (a zeroed descriptor means WRAP)",
        "use CLAMP or BORDER, or normalised coordinates", WrongResult("fetches clamp");
    BorderOnMissingAxis: "{field} is BORDER, on a 1D array with linear filtering", "use CLAMP",
        WrongResult("the border colour is blended into every fetch");
    MipmapNeedsNormalized: "a mipmapped texture's {field} lack NORMALIZED_COORDINATES", "set it, and scale the coordinates",
        WrongResult("coordinates are taken as normalised all the same");
    MipmapClampZero: "{field} is 0, which hides every level but the first", "use {limit}, or make the texture on level 0",
        WrongResult("every fetch reads level 0");
    LevelClampOrder: "{field} {value:float} is not at or below the upper clamp, {limit:float}", "order the clamps, and avoid NaN",
        WrongResult("every fetch reads one level");
    IntegerNotNormalizable: "{field} {value:format} cannot be read as normalised floats", "read it as integers",
        WrongResult("fetches return the raw bits, so `u32::MAX` reads as NaN");
    SrgbFlag: "{field} {value:format} stores sRGB values", "set the texture's SRGB flag", Refused;
    Nv12AddressMode: "{field} is not CLAMP, which the planes of an NV12 array require", "use CLAMP", Refused;
    PackedVideoTexture: "{field} {value:format} is packed video, which cannot be sampled as it is",
        "give a view with a plain format of the same size", Refused;
    SeamlessNeedsCubemap: "{field} is set on a texture that is not a cubemap", "drop it", Refused;
    ViewNeedsArray: "a {field} is given for linear or pitched memory", "drop it, or use an array", Header("views are for arrays");
    ViewWithoutFormat: "{field} is NONE", "name a format, even if it is the array's own", Refused;
    ViewFormat: "{field} {value:format} cannot reinterpret an array of {limit:format}",
        "keep the element size, and store compressed blocks as 2 or 4 channels of u32", Refused;
    ViewExtent: "view {field} is {value}, but the array calls for {limit}", "use {limit}", Refused;
    ViewRange: "view {field} is {value}, above {limit}", "keep first <= last, both inside the array", Refused;
    ViewPastArray: "view {field} is {value}, but the array's is {limit}", "use at most {limit}, counting cubes, not faces",
        WrongResult("layers past the last are read from outside the array, and levels past the last repeat it");
    ViewFirstCube: "view {field} is {value} on a layered cubemap", "start at 0, and add to the layer in the kernel",
        WrongResult("the first layer counts faces but the length counts cubes, so layer 1 mixes two cubes");
    SurfaceNeedsArray: "a surface's {field} is not an array", "use an array, or one level of a mipmap", Refused;
    SurfaceFlag: "the array's {field} lack SURFACE_LDST", "create it with that flag", Header("surfaces need SURFACE_LDST");

    // Memory and semaphores of other APIs
    HandleKind: "{field} {value} does not take this kind of handle",
        "give a file descriptor, a Windows handle or an NvSci object, as the type says", Request;
    NegativeFd: "{field} is {value:signed}, which is no file descriptor", "pass the one that the other API exported", Refused;
    HandleOrName: "{field} are both set, or both null", "set exactly one", Header("a Windows object is named by its handle or by its name");
    NamedKmtHandle: "{field} is set, but a KMT handle has no name", "give the handle alone", Header("global share handles have no names");
    NeedsDedicated: "{field} {value} is a Direct3D resource", "mark the import as dedicated", Header("Direct3D resources are imported with DEDICATED");
    PastImport: "{field} ends at {value} B or later, but the imported memory has {limit} B", "check the offset, the sizes and the format", Refused;
    ImportedLevelCount: "{field} is {value}, but this shape has room for {limit}", "use the image's own count, from 1 to {limit}",
        WrongResult("a count of 0 corrupts the heap of the process");
    ImportedArrayFlag: "{field} cannot be asked of an imported image", "drop it", Refused;
    LinearTiling: "the image's {field} is linear, which an array cannot read",
        "create it with optimal tiling, or map it as a buffer with the offset and row pitch from `vkGetImageSubresourceLayout`",
        WrongResult("the array is mapped, and nearly all its bytes are wrong");
    ImageKind: "the image's {field} is {value}, which no array can stand for",
        "copy it to a 2D image with optimal tiling, one sample and no sparse binding", Request;
    NoArrayFormat: "{field} {value} has no CUDA array format", "use one of `GraphicsFormat::all()`, and 4 channels for RGB", Request;
    SemaphoreKind: "{field} does not suit a semaphore of type {value}",
        "give a timeline semaphore or a fence its count, a keyed mutex its key, and a binary semaphore no value", Request;
    AlreadyRegistered: "the {field} at {value:hex} overlaps memory that is page-locked already",
        "register each byte once, and copy pinned memory as it is", Refused;
    CannotRegister: "the driver cannot page-lock the {field} at {value:hex}",
        "for a file that is mapped shared or read-only, use `register_read_only`", Refused;

    // DLPack tensors
    DlpackVersion: "the tensor's {field} is {value}", "ask its producer for DLPack {limit}", Request;
    DlpackUnsupported: "the tensor's {field} is {value:signed}, which a view cannot describe",
        "use a tensor on the CPU or a CUDA device, with elements of whole bytes and no negative size", Request;
    DlpackDevice: "the tensor's {field} is {value}, but {limit} is needed",
        "use a context on its device, and view type 1 (CPU) as `Host`, 3 (pinned) as `Pinned`, and 2 or 13 as `Device`", Request;
    DlpackType: "the tensor's {field} is {value:dlpack}, but the view's is {limit:dlpack}", "ask for the tensor's own type", Request;
    DlpackReadOnly: "the {field} is read-only", "only read it, and hand it on in the versioned form, which can say so", Request;

    // Tensor maps
    TensorRank: "{field} is {value}", "use 1 to 5 axes, and at least 3 when interleaved", Refused;
    TensorAlignment: "{field} {value:hex} is not a multiple of {limit} B, as tensor maps require", "start the view at an aligned element", Refused;
    TensorStride: "{field} is {value} B, not a multiple of {limit} B, as tensor maps require", "pad to {rounded} B", Refused;
    TensorRange: "{field} is {value}{unit}, above {limit}{unit}", "use at most {limit}{unit}", Refused;
    TensorBoxRow: "{field} {value} B is not a multiple of {limit} B", "use {rounded} B", Refused;
    TensorStridedBox: "{field} is {value} B, above the {limit} B of shared memory", "shrink the box",
        Header("a box loads its size over its stride, rounded up, in rows as wide as the swizzle; the driver's own sum is smaller");
    TensorSwizzleSpan: "{field} {value} B exceeds the swizzle's {limit} B", "narrow the box, or widen the swizzle", Refused;
    TensorNanFill: "{field} asks for NaN, but the data type is not floating-point", "fill with zero", Refused;
    TensorPacking: "{field} is {value}, but the sub-byte data type calls for {limit}", "follow the type's packing",
        Header("sub-byte types fix the first dimension, the box, the interleave and the swizzle");
    TensorStoreTail: "{field} {value} B is not a multiple of {limit} B, so a store writes past each row's end",
        "widen the view to {rounded} B a row", WrongResult("rows of 50 B had 14 B written after them");
    TensorDimension: "{field} is {value}, above the {limit} that kernels can take", "split the axis in two",
        WrongResult("the map is encoded, and a kernel that uses it faults");
    TensorIgnored: "{field} is {value}, but the hardware ignores it and acts as if it were {limit}", "make it {limit}",
        WrongResult("with an element stride of 2 along axis 0, a load gets every element");
    TensorInnerStride: "{field} is {value:signed} B, but a tensor map's innermost axis is packed, at {limit} B",
        "use a tensor whose innermost axis is packed, or copy it to one", Request;
    TensorStrideOrder: "{field} is {value} B, as if the strides were reversed, or in `cuda.h`'s order, which starts at axis 1",
        "give each axis its own stride, in the order of the sizes, with {limit} B for the innermost", Request;
    TensorReversed: "{field} is negative (-{value} B)", "a tensor map cannot reverse, so flip the axis back", Request;
    TensorOverlap: "{field} is {value} B, so rows may overlap, and a store may write a byte twice",
        "count strides in bytes, and make this one at least {limit} B", WrongResult("a store's rows overwrite each other");
    TensorDirection: "{field} {value} does not work", "use the map only in the other direction, or choose another",
        Header("16U4_ALIGN16B, the 8 B flip and wide maps only load, and 16U6 takes the 64 B atom only in stores");
    TensorCorner: "{field} is {value:signed}, at which a kernel faults",
        "start on a 16 B boundary of a row, within an im2col map's corners, and for a store at no negative coordinate",
        WrongResult("the kernel stops with an illegal instruction");
    TensorNewAddress: "{field} is {value}{unit}, but the map's is {limit}{unit}", "give a view of the same layout, or make a new map", Request;
    Im2colRank: "{field} is {value}", "an im2col map has channels, 1 to 3 spatial axes and a batch, so use 3 to 5 axes", Refused;
    Im2colCorner: "{field} is {value:signed}, but at this rank it must be at least -{limit} and below {limit}",
        "use less padding, or a smaller filter or dilation", Refused;
    Im2colEmpty: "the filter does not fit along {field}", "use more padding, or a smaller filter or dilation", Refused;
    Im2colStore: "{field} is {value:signed}, so a store would start outside the tensor", "use no padding",
        WrongResult("the kernel stops with an illegal instruction");
    Im2colWide: "{field} {value} does not go with a wide im2col map",
        "use compute capability 10 or later, no interleave, and a swizzle of 64 B, 128 B or 128 B with 32 B atoms",
        Header("wide maps take only those, though the encoder takes any");
}
