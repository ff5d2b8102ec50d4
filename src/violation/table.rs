//! One entry for each rule: what goes wrong, its name, its message, the fix, and its ground.
//!
//! An entry enforces nothing: `rules/` applies it. `fuzz/differential/tests/replay.rs` wants evidence for its ground.

use super::declare::{Ground, ground_text};

super::declare::rules! {
    // Views
    /// A size, an offset or an address is too large to compute. Most often a negative number was cast to an unsigned one.
    SizeOverflow: "{field} does not fit in 64 bits", "use smaller sizes, and no negative ones",
        WrongResult("the driver's sums wrap round, so graph nodes take spans that no memory has");
    /// The view reaches past the end of the memory that it is laid over. Its last row needs no padding, but each earlier
    /// row takes a whole pitch.
    BufferTooShort: "{field} holds {value} B, but the view spans {limit} B", "give at least {limit} B, or a smaller extent",
        WrongResult("the driver never checks pageable host ends, and writes past them");
    /// A crop, a slice or one end of a copy leaves the view or the array that it is a part of.
    OutOfBounds: "{field} is {value}, outside a size of {limit}", "move or shrink the box", Refused;
    /// The level, layer, plane or axis that was asked for does not exist. They count from 0.
    NoSuchIndex: "{field} {value} does not exist", "use an index below {limit}", Request;
    /// The pitch is smaller than one row, so rows would overlap. A pitch counts bytes, where a width counts elements.
    PitchBelowRow: "{field} {value} B is below the {limit} B that a row takes", "use at least {limit} B", Refused;
    /// The slice height is smaller than the rows of the box, so slices would overlap. It counts rows, not bytes.
    SliceHeightBelowRows: "{field} {value} is below the {limit} rows that a slice takes", "use at least {limit}", Refused;
    /// The driver counts the step between slices in whole rows, and this stride is not a whole number of them.
    SliceStrideNotRows: "{field} {value} B is not a multiple of the row stride, {limit} B",
        "use {rounded} B, or a `Strided` view with `copy`", Request;
    /// An axis runs backwards, as in a flipped picture. The driver's copies only run forwards.
    NegativeStride: "{field} is negative (-{value} B)", "a pitched copy cannot reverse, so use a `Strided` view with `copy`", Request;
    /// An axis repeats one element or row. The driver's copies cannot do that.
    BroadcastStride: "{field} is 0, which broadcasts", "a pitched copy cannot repeat elements, so use a `Strided` view with `copy`", Request;
    /// The axes are not in the order in which they lie in memory. The driver's copies cannot reorder them.
    TransposedStrides: "{field} {value} B is below an inner stride of {limit} B",
        "a pitched copy cannot transpose, so use a `Strided` view with `copy`", Request;
    /// The elements of a row are not next to each other, as in every second pixel. The driver copies whole rows.
    InnerStride: "{field} {value} B is not the element size, {limit} B", "a pitched copy cannot skip elements, so use a `Strided` view with `copy`", Request;
    /// The call needs memory with no gaps, and got a pitched buffer or a crop.
    NotContiguous: "the {field} has gaps between its rows or slices", "use a packed view", Request;
    /// A width, an offset or a stride in bytes ends inside an element.
    PartialElement: "{field} {value} B is not a whole number of {limit} B elements", "use a multiple of {limit} B",
        WrongResult("array copies move parts of texels");
    /// The Rust type has another size than the elements of the array or the layout. In a compressed array, an element is
    /// a 4 x 4 block.
    ElementSize: "{field} is {value} B, but the stored elements take {limit} B", "use a type of {limit} B",
        WrongResult("bytes are copied across texel boundaries");
    /// The Rust type has the right size, but the array stores another kind of number.
    ElementType: "{field} is {value:format}, but the array stores {limit:format}",
        "use the array's type, and cast the view to reinterpret it", Request;
    /// A planar video array, such as NV12, has no single element type, so it cannot be copied or viewed as a whole.
    PlanarAccess: "{field} {value:format} is stored in {limit} planes", "use one plane at a time", Refused;
    /// Two planes of a video frame share bytes. Often the chroma offset was worked out from the picture's height, where
    /// the decoder has padded it.
    PlanesOverlap: "{field} {value} shares bytes with plane {limit}", "correct the planes' offsets or pitches", Request;
    /// A planar 4:2:0 frame was given one pitch. Decoders and NVENC give its chroma planes half the luma's pitch, and other
    /// producers give them the same.
    AmbiguousPitch: "{field} {value} B does not say whether the chroma planes have that pitch or half of it",
        "use `luma_pitch_bytes` for half, as decoders have it, or give each plane's with `pitches_bytes`", Request;
    /// A crop of a subsampled frame starts between two pixels that share their chroma, so the planes cannot be cropped
    /// alike.
    WithinChroma: "{field} {value} lies within a chroma sample, which covers {limit} pixels", "start at a multiple of {limit}", Request;
    /// The two ends of a copy differ in size. Only an end that is one row with no gaps takes the other's shape.
    ExtentMismatch: "{field} is {value}, but the other end's is {limit}", "crop both ends to one extent", Request;
    /// A call needs exactly so many elements, bytes or axes, and got another number.
    WrongCount: "{field} is {value}, but {limit} is needed", "make it {limit}", Request;
    /// A setting or an index is above the largest that the call takes.
    OutOfRange: "{field} {value} is above {limit}", "use at most {limit}", Request;
    /// The element type demands more alignment than the driver gave this pinned or managed memory, so no slice of it
    /// could be made.
    OverAligned: "{field} is {value} B, but the driver aligned this memory to {limit} B", "use a type with less alignment", Request;
    /// The view has more axes than the block can describe, such as several slices in a 2D copy or a 2D texture.
    TooManyAxes: "{field} is {value}, but this block takes at most {limit}",
        "use one slice or row, a block or a box with more axes, or for a copy, a `Strided` view", Request;

    // Strided views
    /// The tensor has more than 16 axes.
    StridedRank: "{field} is {value}, but a strided view has at most {limit} axes", "drop axes of length 1, or copy in parts", Request;
    /// With a negative stride, some elements lie before the first one, and here before the start of the buffer.
    BeforeBuffer: "{field} is {value} B, but negative strides reach {limit} B back from it",
        "give the offset of the element whose indices are all 0", Request;
    /// A tensor that is written may name one element twice, so the result would depend on the order of the writes.
    RepeatedElement: "{field} is {value} B, within the {limit} B that an element and the axes with smaller strides span",
        "a mutable view may not name an element twice, so use a larger stride or only read", Request;
    /// The order given to `permute` names one axis twice.
    RepeatedAxis: "{field} {value} is named twice", "name each axis once", Request;
    /// An axis whose length is not 1 was asked to take another length.
    BroadcastLength: "{field} {value} cannot be broadcast to {limit}", "line the shapes up at their last axes, and stretch only lengths of 1", Request;
    /// The new shape would merge axes that do not continue each other in memory, as after a transpose.
    UnevenAxes: "the elements of the new {field} {value} would not be evenly spaced", "copy to a packed buffer, and reshape that", Request;
    /// A batch has a strided member, and was submitted straight to a stream.
    NotABlock: "the {field} is a tensor that no driver call can say", "use `copy_batch`", Request;

    // Any block
    /// A field that holds a C enum has a number that the crate has no name for. Often it was left at zero.
    UnknownValue: "{field} {value} is not a known value", "use one of the header's constants", Refused;
    /// A field of flags has bits that the header does not define, often those of another field.
    UnknownFlags: "{field} has the unknown bits {value:hex}", "clear them", Refused;
    /// The driver takes this value today, but the header gives it no meaning, so a later driver may not.
    Undocumented: "{field} {value:hex} has no documented meaning here", "use only what the header defines",
        Header("it lists the flags, modes, hints and channel counts, though the driver lets a few others pass");
    /// A reserved field holds something, most often because the struct was not zeroed before it was filled.
    ReservedNotZero: "{field} is reserved but not zero", "zero the whole struct first, as `Default::default()` does", Refused;
    /// A field that the driver ignores holds something, most often because the struct was not zeroed.
    UnusedNotZero: "{field} is {value} but has no use", "zero the whole struct first, as `Default::default()` does",
        Header("a copy's LOD and reserved fields must be zero");
    /// The address or handle that the block selects is null. Often another one was filled in, such as `srcHost` beside
    /// the type `DEVICE`.
    NullAddress: "{field} is null", "fill in the field that the memory type or tag selects", Refused;
    /// An address or handle is null in a place where the driver does not check for that.
    UncheckedNull: "{field} is null", "fill it in", WrongResult("a tensor map is encoded, and a batch crashes the process");
    /// A size or a count that must be at least 1 is 0.
    ZeroSize: "{field} is 0", "use at least 1", Refused;
    /// A size is above what this device can do. `Limits` has each of its limits.
    TooLarge: "{field} is {value}{unit}, above this device's limit of {limit}{unit}", "use at most {limit}{unit}", Refused;
    /// A size fits its 64-bit field, but the driver would use only its low 32 bits.
    Truncated: "{field} {value} does not fit in the 32 bits that the driver keeps",
        "look for a negative or unset value, or split the work into smaller parts",
        WrongResult("an array of width 2^32 + 16 gets width 16, and a 3D copy whose rows count past 2^32 moves the wrong ones");
    /// The array format is newer than the installed driver.
    NeedsNewerDriver: "{field} {value:format} is unknown to this driver", "install a driver for CUDA {limit:version} or later", Refused;
    /// The block asks for a feature that this GPU lacks.
    NotOnThisDevice: "{field} {value} is not available on this device", "choose another, or use a newer GPU", Refused;

    /// A launch has more blocks, threads or shared memory than the device allows, or than this kernel does. A kernel that
    /// needs many registers takes fewer threads.
    LaunchLimit: "{field} is {value}, above the limit of {limit}", "use at most {limit}", Refused;

    // What only the driver knows
    /// The block reaches past the end of the allocation that its address lies in.
    PastAllocation: "{field} needs {value} B, but its allocation ends after {limit} B", "shrink the extent or the pitch, or allocate more",
        WrongResult("device copies are refused, but textures and tensor maps read the neighbouring allocation");
    /// An address is given as device memory, but the driver does not know it. It is pageable host memory, or it has been
    /// freed.
    NotDeviceMemory: "{field} {value:hex} is not device memory", "tag host memory HOST, or pass a live device address", Refused;
    /// An address is given as host memory, but it lies on the device.
    NotHostMemory: "{field} {value:hex} is device memory but is tagged HOST", "tag it DEVICE", Request;

    // Copies and fills
    /// One end of a copy does not say what kind of memory it is. Zero is not a valid type.
    UnknownMemoryType: "{field} {value} is none of HOST, DEVICE, ARRAY and UNIFIED", "set it to where the memory lives", Refused;
    /// A copy of several rows has no pitch. The driver then takes the rows as packed, which is wrong for pitched memory.
    ImpliedPitch: "{field} is 0, which the driver takes as {limit} B", "set it to the bytes from one row to the next", Request;
    /// A copy of several slices has no slice height. The driver then takes the slices as packed, which is wrong for a
    /// part of a volume.
    ImpliedSliceHeight: "{field} is 0, which the driver takes as {limit} rows", "set it to the rows from one slice to the next", Request;
    /// One size of a copy is 0, so the call succeeds and does nothing. Often `Depth` or `Height` was left out, where it
    /// should be 1.
    EmptyCopy: "{field} is 0 while other sizes are not, so nothing is copied", "use at least 1 along each axis", Request;
    /// The source and the destination of a copy share bytes. The driver does not copy as `memmove` does.
    Overlap: "the {field} share bytes", "separate the boxes, or go through a second buffer, as `copy_within` does",
        WrongResult("a 4096 x 4096 B copy one row down delivered 71,488 wrong bytes");
    /// The linear end of a copy with an array has a pitch of 2 GiB or more.
    ArrayCopyPitch: "{field} {value} B is above the {limit} B that a copy to or from an array takes",
        "copy row by row, with a pitch of one row", WrongResult("with pinned memory, a pitch of 2 GiB or more misplaces the bytes");
    /// A copy joins two arrays with elements of different sizes, in a batch or with a compressed one.
    UnlikeArrays: "{field} is {value} B, but the source's is {limit} B",
        "in a batch or with a compressed array, use arrays of one element size", Refused;
    /// A copy joins a 1D layered array and device memory whose slices have more than one row.
    LayerStep: "{field} is {value}, but beside a 1D layered array the driver takes it as {limit}",
        "multiply the pitch by it, and make it {limit}", WrongResult("in device memory the layers lie one pitch apart, whatever the slice height");
    /// A copy goes from one layer or face of an array to another of the same array.
    LayersOfOneArray: "{field} is {value} and the other end's {limit}, in one layered array or cubemap",
        "copy through a buffer or a second array", WrongResult("a copy from layer 3 to layer 1 leaves layer 1 as it was");
    /// A copy from an array to device memory has very long rows whose ends are aligned differently.
    WideUnalignedRows: "{field} {value} B is above {limit} B, in rows that are not aligned to 4 B like the array's",
        "align the address and the pitch with the array's x, or copy in strips of {limit} B",
        WrongResult("from an array to device memory, only about the first 32 KiB of such a row arrive");
    /// An array of packed video, such as AYUV, is copied to or from device memory or another array.
    PackedVideoCopy: "{field} {value:format} is packed video, which the driver copies correctly only to and from the host",
        "use an end tagged HOST", WrongResult("copies to and from device memory and other arrays deliver the wrong bytes");
    /// Two boxes of one destination write the same bytes.
    BoxesOverlap: "{field} {value} overlaps box {limit}, so either might be written last", "move one, or copy them in two calls", Request;
    /// A selection does not pair with boxes. And if lists on the device select a pair in host memory, they may name one
    /// position in both, so the two halves must not be used apart.
    UnpairedSelection: "a selection cannot be copied with this end, since {field}", "go by way of a buffer, or give the pair to one copy", Request;
    /// An index of a selection is negative, or past the end of its axis. The error is `Error::BadIndex`.
    BadIndex: "{field} {value} is outside an axis of {limit}", "use an index below {limit}", Request;
    /// A selection writes one position twice, or also reads it. The error is `Error::RepeatedIndex`.
    RepeatedIndex: "{field} {value} is written, and is named again", "name each destination once", Request;
    /// One member of a batch reads or writes what another writes. The driver may run them in any order.
    BatchDependency: "{field} {value} touches bytes that member {limit} writes", "put them in separate batches",
        Header("the members of a batch run in no order");
    /// The driver's batch call does not take the legacy default stream.
    BatchNullStream: "a batch cannot run on the {field}", "use a stream of your own", Refused;
    /// The driver fills only with values of 1, 2 or 4 bytes, and this value repeats no such pattern.
    FillElementSize: "{field} is {value} B", "fill with 1, 2 or 4 B values, or with any by `Context::fill`", Refused;
    /// The value of a fill has more bits than its element.
    FillValue: "{field} {value:hex} does not fit in {limit} B", "use a wider element or a smaller value",
        WrongResult("a fill of bytes with 0x1234 writes 34 36 36 36");
    /// The address or the pitch of a fill, or the word of a stream's write or wait, is not aligned to the size of its
    /// value.
    FillAlignment: "{field} {value} is not a multiple of the {limit} B element", "align it, or use `Context::fill`", Refused;
    /// A stream was asked to write or wait for a word of managed memory.
    ManagedWord: "the {field} lies in managed memory, which a stream cannot write or wait for", "use a word of device memory", Request;
    /// The element size that `cuMemAllocPitch` takes is only a hint of the widest access, and must be 4, 8 or 16 whatever
    /// the elements are.
    PitchedElementSize: "{field} is {value} B", "ask `cuMemAllocPitch` for 4, 8 or 16 B", Refused;

    // Arrays
    /// Arrays and textures have 1, 2 or 4 channels. There is no format with 3.
    ChannelCount: "{field} {value} is not 1, 2 or 4", "for RGB, use 4 channels", Refused;
    /// Normalised, compressed and video formats fix their number of channels, and the descriptor gives another.
    BuiltInChannels: "{field} is {value}, but the format has {limit} built in", "use {limit}", Refused;
    /// An array has a depth but no height, which is valid only for layers of 1D arrays.
    DepthWithoutHeight: "{field} is {value} but height is 0", "give a height, or make the array layered", Refused;
    /// The faces of a cubemap have a height other than their width.
    CubemapNotSquare: "a cubemap's {field} is {value} but its width {limit}", "make the faces square", Refused;
    /// The depth of a cubemap counts faces, so it is 6, or a multiple of 6 if the cubemap is layered.
    CubemapFaces: "a cubemap's {field} is {value}", "use {limit} faces for each cube, and LAYERED for several cubes", Refused;
    /// Texture gather is asked of an array that is 1D, 3D, layered or a cubemap.
    GatherShape: "{field} is set on an array that is not plain 2D", "drop it, or use a 2D array", Refused;
    /// `COLOR_ATTACHMENT` and `DEPTH_TEXTURE` describe images of a graphics API, and CUDA cannot make such an array
    /// itself.
    GraphicsFlag: "{field} cannot be asked of a new array", "drop it", Refused;
    /// A sparse array is also 1D, a cubemap, a surface or one with deferred mapping.
    SparseConflict: "SPARSE does not go with {field}", "drop one of the two", Refused;
    /// A block-compressed format stores blocks of 4 x 4 texels, so its array needs a height.
    CompressedShape: "{field} {value:format} is block-compressed, but the array is 1D", "give it a height", Refused;
    /// An array of a block-compressed format is to be written through a surface.
    SurfaceFormat: "{field} {value:format} cannot back a surface", "use an uncompressed format", Refused;
    /// An array of a video format lacks the flag that the driver demands for those.
    VideoFlag: "{field} {value:format} is a video format", "set VIDEO_ENCODE_DECODE", Refused;
    /// An array of a video format is 1D, 3D, a cubemap or mipmapped.
    VideoShape: "{field} {value:format} is a video format, but the array is not 2D with one level",
        "use a 2D or 2D layered array", Refused;
    /// An array of a planar video format has layers.
    LayeredPlanes: "{field} {value:format} is planar, but the array is layered", "use one array for each picture",
        WrongResult("copies between device memory and the later layers of a plane deliver the wrong bytes");
    /// A plane of a video array is wide and has very few rows.
    FlatPlane: "{field} is {value} and its rows take over 64 B, which the driver lays out wrongly", "give each plane at least {limit} rows",
        WrongResult("what a host copy puts into a 70 x 4 NV12 array, a device copy does not get back");
    /// The driver allocates too little memory for an array of this packed 4:2:2 format.
    HalfBacked: "{field} {value:format} gets less memory than copies into it write", "use a plain array of `[u8; 4]`, half as wide",
        WrongResult("a YUY2 array gets 2 B a pixel and takes copies of 4 B, which overwrite other arrays");

    /// An array of a video format has an odd width or height.
    VideoSize: "{field} {value} is odd, which no video format allows", "use {rounded}", Refused;
    /// A mipmap has no level, or more than there are halvings down to one texel.
    LevelCount: "{field} is {value}, but this shape has room for {limit}", "use 1 to {limit} levels",
        WrongResult("the count is clamped in silence");
    /// The old 2D array descriptor has no field for a depth, flags or levels.
    DescriptorNot2D: "the array's {field} cannot be said in a `CUDA_ARRAY_DESCRIPTOR`", "use the 3D descriptor", Request;

    // Textures and surfaces
    /// A texture on linear or pitched memory must start at an aligned address. A crop or a plane often does not.
    TextureAlignment: "{field} {value:hex} is not a multiple of {limit} B, as textures require",
        "start the view at an aligned element, or use an array", Refused;
    /// The pitch of a 2D texture must be aligned. A packed buffer of most widths is not, and one from `Context::pitched`
    /// is.
    TexturePitchAlignment: "{field} {value} B is not a multiple of {limit} B, as textures require", "use {rounded} B", Refused;
    /// The pitch of a 2D texture is smaller than a row. Often it was given in texels, where it counts bytes.
    TexturePitchBelowRow: "texture {field} {value} B is below the {limit} B that a row takes",
        "use at least {limit} B, rounded up to the pitch alignment of textures", WrongResult("the texture is created, and its rows overlap");
    /// A texture on linear or pitched memory has a size of 0, or of less than one texel.
    EmptyTexture: "texture {field} {value} holds no texel", "use at least {limit}",
        WrongResult("the texture is created, and fetches read memory that it does not cover");
    /// Compressed and video formats can be sampled only from arrays.
    LinearTextureFormat: "{field} {value:format} cannot be sampled from linear or pitched memory", "use an array, or a plain format", Refused;
    /// Wrapping and mirroring work only with coordinates from 0 to 1, and the texture takes pixel coordinates.
    AddressModeNeedsNormalized: "{field} is WRAP or MIRROR, which pixel coordinates ignore (a zeroed descriptor means WRAP)",
        "use CLAMP or BORDER, or normalised coordinates", WrongResult("fetches clamp");
    /// A filtered 1D array has a border along y. The hardware treats it as a 2D array of one row, and filters across that
    /// row's edge.
    BorderOnMissingAxis: "{field} is BORDER, on a 1D array with linear filtering", "use CLAMP",
        WrongResult("the border colour is blended into every fetch");
    /// A mipmapped texture always takes coordinates from 0 to 1, and its descriptor asks for pixel coordinates.
    MipmapNeedsNormalized: "a mipmapped texture's {field} lack NORMALIZED_COORDINATES", "set it, and scale the coordinates",
        WrongResult("coordinates are taken as normalised all the same");
    /// The highest level that a mipmapped texture may read was left at 0, as in a zeroed descriptor.
    MipmapClampZero: "{field} is 0, which hides every level but the first", "use {limit}, or make the texture on level 0",
        WrongResult("every fetch reads level 0");
    /// The lowest level that a texture may read is above the highest, or one of them is NaN.
    LevelClampOrder: "{field} {value:float} is not at or below the upper clamp, {limit:float}", "order the clamps, and avoid NaN",
        WrongResult("every fetch reads one level");
    /// Only 8- and 16-bit integers can be fetched as floats from 0 to 1. This texture has 32-bit ones.
    IntegerNotNormalizable: "{field} {value:format} cannot be read as normalised floats", "read it as integers",
        WrongResult("fetches return the raw bits, so `u32::MAX` reads as NaN");
    /// A sampler asks for something that the hardware ignores on this texture. A texture on linear memory has no filter,
    /// address mode or normalised coordinates, and only unsigned 8-bit and compressed colours convert from sRGB.
    SamplerIgnored: "the sampler's {field} would be ignored on this texture", "drop it, or use an array of a format that takes it", Request;
    /// The border colour is not of the kind that the texture's fetches return, so its bits would be read as another number.
    BorderKind: "the border colour does not suit {field} fetches",
        "use `border` for float fetches, and `border_integers`, with values that fit, for the others", Request;
    /// A texture on an sRGB format is not told to convert its values.
    SrgbFlag: "{field} {value:format} stores sRGB values", "set the texture's SRGB flag", Refused;
    /// A texture on a plane of an NV12 array has an address mode other than clamping.
    Nv12AddressMode: "{field} is not CLAMP, which the planes of an NV12 array require", "use CLAMP", Refused;
    /// A texture is made on an array of packed video, with no resource view that says how to read it.
    PackedVideoTexture: "{field} {value:format} is packed video, which cannot be sampled as it is",
        "give a view with a plain format of the same size", Refused;
    /// Filtering across the edges of faces is asked of a texture that has no faces.
    SeamlessNeedsCubemap: "{field} is set on a texture that is not a cubemap", "drop it", Refused;
    /// A resource view is given for a texture that is not on an array.
    ViewNeedsArray: "a {field} is given for linear or pitched memory", "drop it, or use an array", Header("views are for arrays");
    /// A resource view leaves its format at zero. The driver does not take that to mean the array's own.
    ViewWithoutFormat: "{field} is NONE", "name a format, even if it is the array's own", Refused;
    /// A resource view reads an array as a format of another size.
    ViewFormat: "{field} {value:format} cannot reinterpret an array of {limit:format}",
        "keep the element size, and store compressed blocks as 2 or 4 channels of u32", Refused;
    /// The size in a resource view must repeat that of its array, and be four times as wide and high if it reads blocks
    /// as compressed texels.
    ViewExtent: "view {field} is {value}, but the array calls for {limit}", "use {limit}", Refused;
    /// The levels or layers of a resource view are in the wrong order, or lie outside what the array can have.
    ViewRange: "view {field} is {value}, above {limit}", "keep first <= last, both inside the array", Refused;
    /// A resource view names more layers or levels than its array has.
    ViewPastArray: "view {field} is {value}, but the array's is {limit}", "use at most {limit}, counting cubes, not faces",
        WrongResult("layers past the last are read from outside the array, and levels past the last repeat it");
    /// A resource view of a layered cubemap does not start at the first cube.
    ViewFirstCube: "view {field} is {value} on a layered cubemap", "start at 0, and add to the layer in the kernel",
        WrongResult("the first layer counts faces but the length counts cubes, so layer 1 mixes two cubes");
    /// A surface is made on linear memory, or on a whole mipmap.
    SurfaceNeedsArray: "a surface's {field} is not an array", "use an array, or one level of a mipmap", Refused;
    /// A surface is made on an array that was not created for surfaces. `ArrayBuilder::surface` sets the flag.
    SurfaceFlag: "the array's {field} lack SURFACE_LDST", "create it with that flag", Header("surfaces need SURFACE_LDST");

    // Memory and semaphores of other APIs
    /// The type of an import names one kind of handle, and another kind was given.
    HandleKind: "{field} {value} does not take this kind of handle",
        "give a file descriptor, a Windows handle or an NvSci object, as the type says", Request;
    /// The file descriptor of an import is negative, most often because the export failed.
    NegativeFd: "{field} is {value:signed}, which is no file descriptor", "pass the one that the other API exported", Refused;
    /// A Windows import must name its object in exactly one way.
    HandleOrName: "{field} are both set, or both null", "set exactly one", Header("a Windows object is named by its handle or by its name");
    /// An import of a Windows global share (KMT) handle also gives a name.
    NamedKmtHandle: "{field} is set, but a KMT handle has no name", "give the handle alone", Header("global share handles have no names");
    /// A Direct3D resource has an allocation of its own, and its import does not say so.
    NeedsDedicated: "{field} {value} is a Direct3D resource", "mark the import as dedicated", Header("Direct3D resources are imported with DEDICATED");
    /// The type of an import does not allow what is asked of it.
    ImportKind: "{field} is {value}, but this type of import allows only {limit}", "keep to that, or export an opaque handle",
        Header("a DMA-BUF takes no flags and is mapped only as a buffer, and an NvSciBuf has one level");
    /// A buffer or an image would reach past the end of the imported memory.
    PastImport: "{field} ends at {value} B or later, but the imported memory has {limit} B", "check the offset, the sizes and the format", Refused;
    /// An imported image has no level, or more than there are halvings down to one texel. Unlike for a new mipmap, the
    /// driver does not clamp the count.
    ImportedLevelCount: "{field} is {value}, but this shape has room for {limit}", "use the image's own count, from 1 to {limit}",
        WrongResult("a count of 0 corrupts the heap of the process");
    /// An imported image is described as sparse, as one with deferred mapping, or as a depth texture. A depth image needs
    /// no flag.
    ImportedArrayFlag: "{field} cannot be asked of an imported image", "drop it", Refused;
    /// A Vulkan image that is stored row by row is to be mapped as an array, which is stored in tiles.
    LinearTiling: "the image's {field} is linear, which an array cannot read",
        "create it with optimal tiling, or map it as a buffer with the offset and row pitch from `vkGetImageSubresourceLayout`",
        WrongResult("the array is mapped, and nearly all its bytes are wrong");
    /// A Vulkan image is multisampled, sparse, video, a volume of depth values, or laid out by a DRM format modifier.
    ImageKind: "the image's {field} is {value}, which no array can stand for",
        "copy it to a 2D image with optimal tiling, one sample and no sparse binding", Request;
    /// CUDA's arrays cannot store this Vulkan or DXGI format. Among those are formats with 3 channels, ETC and ASTC,
    /// stencil, and typeless ones.
    NoArrayFormat: "{field} {value} has no CUDA array format", "use one of `GraphicsFormat::all()`, and 4 channels for RGB", Request;
    /// A signal or a wait has a kind of value that its semaphore does not have.
    SemaphoreKind: "{field} does not suit a semaphore of type {value}",
        "give a timeline semaphore or a fence its count, a keyed mutex its key, and a binary semaphore no value", Request;
    /// Some of the bytes are registered already, or the driver allocated them as pinned or managed memory. A neighbour on
    /// the same page is no obstacle.
    AlreadyRegistered: "the {field} at {value:hex} overlaps memory that is page-locked already",
        "register each byte once, and copy pinned memory as it is", Refused;
    /// The operating system does not let the driver lock these pages for writing.
    CannotRegister: "the driver cannot page-lock the {field} at {value:hex}",
        "for a file that is mapped shared or read-only, use `register_read_only`", Refused;

    // DLPack tensors
    /// A DLPack tensor has a major version whose struct the crate cannot read.
    DlpackVersion: "the tensor's {field} is {value}", "ask its producer for DLPack {limit}", Request;
    /// A DLPack tensor lies on another kind of device, has elements smaller than a byte, or has a negative rank or
    /// length.
    DlpackUnsupported: "the tensor's {field} is {value:signed}, which a view cannot describe",
        "use a tensor on the CPU or a CUDA device, with elements of whole bytes and no negative size", Request;
    /// A DLPack tensor lies on another GPU than the context's, or in another memory space than its view.
    DlpackDevice: "the tensor's {field} is {value}, but {limit} is needed",
        "use a context on its device, and view type 1 (CPU) as `Host`, 3 (pinned) as `Pinned`, and 2 or 13 as `Device`", Request;
    /// A DLPack tensor is viewed as another type than its own.
    DlpackType: "the tensor's {field} is {value:dlpack}, but the view's is {limit:dlpack}", "ask for the tensor's own type", Request;
    /// A DLPack tensor that its producer marked read-only is to be written, or handed on in a form that would lose the
    /// mark.
    DlpackReadOnly: "the {field} is read-only", "only read it, and hand it on in the versioned form, which can say so", Request;

    // Tensor maps
    /// A tensor map has no axis or more than 5, or is interleaved with fewer than 3.
    TensorRank: "{field} is {value}", "use 1 to 5 axes, and at least 3 when interleaved", Refused;
    /// The address of a tensor map is not aligned: to 16 B, or to 32 B for some interleaved and sub-byte tensors.
    TensorAlignment: "{field} {value:hex} is not a multiple of {limit} B, as tensor maps require", "start the view at an aligned element", Refused;
    /// A stride of a tensor map is not aligned. A packed tensor with an odd width has such strides, and a pitched buffer
    /// does not.
    TensorStride: "{field} is {value} B, not a multiple of {limit} B, as tensor maps require", "pad to {rounded} B", Refused;
    /// A size, a stride or a side of the box is above what a tensor map can hold.
    TensorRange: "{field} is {value}{unit}, above {limit}{unit}", "use at most {limit}{unit}", Refused;
    /// The innermost side of a tensor map's box is not a whole number of 16 B pieces.
    TensorBoxRow: "{field} {value} B is not a multiple of {limit} B", "use {rounded} B", Refused;
    /// The box of a tensor map does not fit in the shared memory that a block can have.
    TensorStridedBox: "{field} is {value} B, above the {limit} B of shared memory that a block can have", "shrink the box",
        Header("a box loads its size over its stride, rounded up, in rows as wide as the swizzle; the driver's own sum is smaller");
    /// A row of the box is wider than the span within which the swizzle shuffles bytes.
    TensorSwizzleSpan: "{field} {value} B exceeds the swizzle's {limit} B", "narrow the box, or widen the swizzle", Refused;
    /// Elements outside the tensor are to be loaded as NaN, but they are integers.
    TensorNanFill: "{field} asks for NaN, but the data type is not floating-point", "fill with zero", Refused;
    /// A tensor map of 4- or 6-bit elements has a size, a box, an interleave or a swizzle that their packing does not
    /// allow.
    TensorPacking: "{field} is {value}, but the sub-byte data type calls for {limit}", "follow the type's packing",
        Header("sub-byte types fix the first dimension, the box, the interleave and the swizzle");
    /// A store through a tensor map writes whole 16 B pieces, and this tensor's rows end inside one.
    TensorStoreTail: "{field} {value} B is not a multiple of {limit} B, so a store writes past each row's end",
        "widen the view to {rounded} B a row", WrongResult("rows of 50 B had 14 B written after them");
    /// An axis of a tensor map has more than 2^31 elements.
    TensorDimension: "{field} is {value}, above the {limit} that kernels can take", "split the axis in two",
        WrongResult("the map is encoded, and a kernel that uses it faults");
    /// A setting of a tensor map has no effect, so the kernel gets other elements than it seems to ask for.
    TensorIgnored: "{field} is {value}, but the hardware ignores it and acts as if it were {limit}", "make it {limit}",
        WrongResult("with an element stride of 2 along axis 0, a load gets every element");
    /// The elements along a tensor map's innermost axis must be next to each other, and here they are not.
    TensorInnerStride: "{field} is {value:signed} B, but a tensor map's innermost axis is packed, at {limit} B",
        "use a tensor whose innermost axis is packed, or copy it to one", Request;
    /// The strides that were given by hand seem to be in another order than the sizes.
    TensorStrideOrder: "{field} is {value} B, as if the strides were reversed, or in `cuda.h`'s order, which starts at axis 1",
        "give each axis its own stride, in the order of the sizes, with {limit} B for the innermost", Request;
    /// An axis of the tensor runs backwards.
    TensorReversed: "{field} is negative (-{value} B)", "a tensor map cannot reverse, so flip the axis back", Request;
    /// A tensor map for stores has a stride that is smaller than what lies inside it. Often it was given in elements,
    /// where it counts bytes.
    TensorOverlap: "{field} is {value} B, so rows may overlap, and a store may write a byte twice",
        "count strides in bytes, and make this one at least {limit} B", WrongResult("a store's rows overwrite each other");
    /// The tensor map's data type, swizzle or mode works only for loads, or only for stores.
    TensorDirection: "{field} {value} does not work", "use the map only in the other direction, or choose another",
        Header("16U4_ALIGN16B, the 8 B flip and wide maps only load, and 16U6 takes the 64 B atom only in stores");
    /// A box starts at coordinates that the hardware refuses.
    TensorCorner: "{field} is {value:signed}, at which a kernel faults",
        "start on a 16 B boundary of a row, within an im2col map's corners, and for a store at no negative coordinate",
        WrongResult("the kernel stops with an illegal instruction");
    /// A tensor map is moved to memory with another layout than the one that it was made for.
    TensorNewAddress: "{field} is {value}{unit}, but the map's is {limit}{unit}", "give a view of the same layout, or make a new map", Request;
    /// An im2col map has fewer than 3 axes, or more than 5.
    Im2colRank: "{field} is {value}", "an im2col map has channels, 1 to 3 spatial axes and a batch, so use 3 to 5 axes", Refused;
    /// The padding and the filter of an im2col map give an offset that is too large for its bits. The more axes, the
    /// fewer bits each has.
    Im2colCorner: "{field} is {value:signed}, but at this rank it must be at least -{limit} and below {limit}",
        "use less padding, or a smaller filter or dilation", Refused;
    /// The filter of an im2col map is larger than the padded tensor, so the convolution has no output.
    Im2colEmpty: "the filter does not fit along {field}", "use more padding, or a smaller filter or dilation", Refused;
    /// An im2col map for stores has padding before an axis.
    Im2colStore: "{field} is {value:signed}, so a store would start outside the tensor", "use no padding",
        WrongResult("the kernel stops with an illegal instruction");
    /// A wide im2col map has a setting that such maps do not take, or the device is too old for them.
    Im2colWide: "{field} {value} does not go with a wide im2col map",
        "use compute capability 10 or later, no interleave, and a swizzle of 64 B, 128 B or 128 B with 32 B atoms",
        Header("wide maps take only those, though the encoder takes any");
}
