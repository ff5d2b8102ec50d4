//! Each kind of damage to a real header is caught, and named with both values.

use std::fs;

use crate::toolkit::{Toolkit, assert_mismatches};

const COPY: &str = "struct CUDA_MEMCPY2D_st";
const RESOURCE: &str = "struct CUDA_RESOURCE_DESC_st";
const TEXTURE: &str = "struct CUDA_TEXTURE_DESC_st";

/// Replaces the first `old` after `anchor` in `cuda.h`, and expects exactly these mismatches.
#[track_caller]
fn assert_caught(anchor: &str, old: &str, new: &str, expected: &[&str]) {
    assert_mismatches(&Toolkit::new().edit(anchor, old, new).check(), expected);
}

#[test]
fn two_fields_of_one_size_swapped() {
    let toolkit = Toolkit::new().edit(COPY, "srcY;", "srcXInBytes ;").edit(COPY, "srcXInBytes;", "srcY;");
    let expected = [
        "CUDA_MEMCPY2D.srcXInBytes: offset is 0 in Rust, 8 in the header",
        "CUDA_MEMCPY2D.srcY: offset is 8 in Rust, 0 in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);
}

#[test]
fn two_fields_swapped_in_a_union_arm() {
    let toolkit = Toolkit::new().edit(RESOURCE, "height;", "width ;").edit(RESOURCE, "width;", "height;");
    let expected = [
        "CUDA_RESOURCE_DESC.res.pitch2D.width: offset is 24 in Rust, 32 in the header",
        "CUDA_RESOURCE_DESC.res.pitch2D.height: offset is 32 in Rust, 24 in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);
}

#[test]
fn a_field_widened_into_its_hole() {
    let expected = "CUDA_ARRAY3D_DESCRIPTOR.Flags: size is 4 in Rust, 8 in the header";
    assert_caught("struct CUDA_ARRAY3D_DESCRIPTOR_st", "unsigned int Flags", "size_t Flags", &[expected]);
}

#[test]
fn a_changed_signedness() {
    let expected = "CUDA_RESOURCE_DESC.res.linear.numChannels: type is unsigned int (unsigned) in Rust, int (signed) in the header";
    assert_caught(RESOURCE, "unsigned int numChannels", "int numChannels", &[expected]);
}

#[test]
fn a_changed_kind() {
    let toolkit = Toolkit::new()
        .edit(COPY, "const void *srcHost", "size_t srcHost")
        .edit(COPY, "CUarray srcArray", "CUcontext srcArray")
        .edit(COPY, "CUdeviceptr dstDevice", "unsigned long long dstDevice")
        .edit(TEXTURE, "CUfilter_mode filterMode", "CUaddress_mode filterMode")
        .edit(TEXTURE, "unsigned int maxAnisotropy", "unsigned int maxAnisotropy : 5")
        .edit(TEXTURE, "float borderColor", "int borderColor");
    let expected = [
        "CUDA_MEMCPY2D.srcHost: type is void * (pointer) in Rust, size_t (unsigned) in the header",
        "CUDA_MEMCPY2D.srcArray: type is CUarray (pointer) in Rust, CUcontext (pointer) in the header",
        "CUDA_MEMCPY2D.dstDevice: type is CUdeviceptr (unsigned) in Rust, unsigned long long (unsigned) in the header",
        "CUDA_TEXTURE_DESC.filterMode: type is CUfilter_mode (enum) in Rust, CUaddress_mode (enum) in the header",
        "CUDA_TEXTURE_DESC.maxAnisotropy: type is unsigned int (unsigned) in Rust, a bit-field in the header",
        "CUDA_TEXTURE_DESC.borderColor: type is float[4] (floating) in Rust, int[4] (signed) in the header",
    ];
    let mut report = toolkit.check();
    for mismatch in &mut report.mismatches {
        // gcc's spelling
        mismatch.header = mismatch.header.replace("long long unsigned int", "unsigned long long");
    }
    assert_mismatches(&report, &expected);
}

#[test]
fn a_field_added_in_a_hole() {
    let expected = "CUDA_MEMCPY2D.hint: the field is absent in Rust, int at offset 20 in the header";
    assert_caught(COPY, "srcMemoryType;", "srcMemoryType; int hint;", &[expected]);
}

#[test]
fn a_field_added_at_the_end() {
    let expected = [
        "CUDA_MEMCPY2D: size is 128 in Rust, 136 in the header",
        "CUDA_MEMCPY2D.Depth: the field is absent in Rust, size_t at offset 128 in the header",
    ];
    assert_caught(COPY, "size_t Height;", "size_t Height, Depth;", &expected);
}

#[test]
fn a_field_added_in_the_slack_of_a_union() {
    let expected = [
        "CUDA_RESOURCE_DESC.res.array: size is 8 in Rust, 16 in the header",
        "CUDA_RESOURCE_DESC.res.array.plane: the field is absent in Rust, int at offset 16 in the header",
    ];
    assert_caught(RESOURCE, "hArray;", "hArray; int plane;", &expected);
}

#[test]
fn an_arm_added_to_a_named_or_an_anonymous_union() {
    let toolkit = Toolkit::new().edit(RESOURCE, "} pitch2D;", "} pitch2D; float tensor;").edit(
        "struct CUmemLocation_st",
        "int id;",
        "int id; float share;",
    );
    let expected = [
        "CUDA_RESOURCE_DESC.res.tensor: the field is absent in Rust, float at offset 8 in the header",
        "CUmemLocation.share: the field is absent in Rust, float at offset 4 in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);
}

#[test]
fn a_field_renamed() {
    let expected = [
        "CUDA_MEMCPY2D.srcPitch: the field is size_t at offset 48 in Rust, absent in the header",
        "CUDA_MEMCPY2D.srcStride: the field is absent in Rust, size_t at offset 48 in the header",
    ];
    assert_caught(COPY, "srcPitch;", "srcStride;", &expected);
}

#[test]
fn a_stricter_alignment_in_the_header_but_not_a_looser_one() {
    let anchor = "struct CUtensorMap_st";
    assert_caught(anchor, "_Alignas(128)", "_Alignas(32)", &[]);
    let expected = "CUDA_MEMCPY2D: alignment is 8 in Rust, 16 in the header";
    assert_caught(COPY, "size_t srcXInBytes", "_Alignas(16) size_t srcXInBytes", &[expected]);
}

#[test]
fn a_block_removed() {
    let report = Toolkit::new().rewrite("cuda.h", |text| text.replace("CUextent3D", "CUsize3D")).check();
    let expected = [
        "CUextent3D: the struct is declared in Rust, absent in the header",
        "CUDA_MEMCPY3D_BATCH_OP.extent: type is CUextent3D (struct) in Rust, CUsize3D (struct) in the header",
    ];
    assert_mismatches(&report, &expected);
}

#[test]
fn a_changed_constant() {
    let toolkit = Toolkit::new()
        .edit("enum CUmemorytype_enum", "0x03", "0x07")
        .edit("#define CU_TRSF_SRGB", "0x10", "0x100000010")
        .edit("#define CU_STREAM_PER_THREAD", "0x2", "0x3")
        .edit("enum CUevent_flags_enum", "0x2", "0x8");
    let expected = [
        "CUmemorytype.CU_MEMORYTYPE_ARRAY: value is 3 in Rust, 7 in the header",
        "TextureFlags.CU_TRSF_SRGB: value is 16 in Rust, 4294967312 in the header",
        "EventFlags.CU_EVENT_DISABLE_TIMING: value is 2 in Rust, 8 in the header",
        "CUstream.CU_STREAM_PER_THREAD: value is 2 in Rust, 3 in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);
}

#[test]
fn a_constant_removed() {
    let expected = "TextureFlags.CU_TRSF_SRGB: value is 16 in Rust, absent in the header";
    assert_caught("#define CU_TRSF_SRGB", "\n", "\n#undef CU_TRSF_SRGB\n", &[expected]);
}

#[test]
fn new_values_that_blocks_can_hold_fail_only_when_strict() {
    let report = Toolkit::new()
        .edit("enum CUarray_format_enum", "{", "{ CU_AD_FORMAT_FP8 = 0x70, CU_AD_FORMAT_FP32 = 0x20,")
        .edit("enum CUtensorMapSwizzle_enum", "{", "{ CU_TENSOR_MAP_SWIZZLE_256B = 9,")
        .edit("enum CUmemcpyFlags_enum", "{", "{ CU_MEMCPY_FLAG_URGENT = 2,")
        .edit(
            "#define CU_TRSF_SRGB",
            "\n",
            "\n#define CU_TRSF_NEW (1 << 7)\n#define CU_TRSF_GAMMA CU_TRSF_SRGB\n",
        )
        // No block holds a result or a stream's flags.
        .edit("enum cudaError_enum", "{", "{ CUDA_ERROR_NEW = 9999,")
        .edit("enum CUstream_flags_enum", "{", "{ CU_STREAM_NEW = 0x40,")
        .check();
    let expected = [
        "CUarray_format lacks CU_AD_FORMAT_FP8 = 0x70",
        "CUtensorMapSwizzle lacks CU_TENSOR_MAP_SWIZZLE_256B = 0x9",
        "TextureFlags lacks CU_TRSF_NEW = 0x80",
        "MemcpyFlags lacks CU_MEMCPY_FLAG_URGENT = 0x2",
    ];
    assert_eq!(report.new_values.iter().map(ToString::to_string).collect::<Vec<_>>(), expected);
    assert!(report.passes(false) && !report.passes(true), "{report}");
}

#[test]
fn a_changed_argument_list_in_a_typedef() {
    let toolkit = Toolkit::new()
        .edit_in("cudaTypedefs.h", "*PFN_cuMemcpy2DAsync_v3020)", "hStream", "hStream, int flags")
        .edit_in("cudaTypedefs.h", "*PFN_cuMemcpy3D_v3020)", "CUDA_MEMCPY3D_v2", "CUDA_MEMCPY3D_PEER")
        .edit_in("cudaTypedefs.h", "*PFN_cuArrayCreate_v3020)", "const ", "");
    let expected = [
        "PFN_cuMemcpy2DAsync_v3020: the argument list is (const CUDA_MEMCPY2D *, CUstream) in Rust, \
         (const CUDA_MEMCPY2D_v2 *, CUstream, int) in the header",
        "PFN_cuMemcpy3D_v3020.argument1: type is const CUDA_MEMCPY3D * (pointer) in Rust, \
         const CUDA_MEMCPY3D_PEER * (pointer) in the header",
        "PFN_cuArrayCreate_v3020.argument2: type is const CUDA_ARRAY_DESCRIPTOR * (pointer) in Rust, \
         CUDA_ARRAY_DESCRIPTOR_v2 * (pointer) in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);
}

#[test]
fn a_changed_prototype_with_or_without_the_typedefs() {
    let toolkit = Toolkit::new()
        .edit("CUresult CUDAAPI cuMemGetInfo(", "CUresult", "int")
        .edit("CUDAAPI cuMemAlloc(", "size_t", "int")
        .edit("CUDAAPI cuArrayDestroy(", "cuArrayDestroy", "cuArrayFree");
    let expected = [
        "cuMemGetInfo.result: type is CUresult (enum) in Rust, int (signed) in the header",
        "cuMemAlloc.argument2: type is size_t (unsigned) in Rust, int (signed) in the header",
        "cuArrayDestroy: the function is declared in Rust, absent in the header",
    ];
    assert_mismatches(&toolkit.check(), &expected);

    fs::remove_file(toolkit.file("cudaTypedefs.h")).unwrap();
    let report = toolkit.check();
    assert_mismatches(&report, &expected);
    assert!(report.notes[0].contains("versions were not checked"));
}

#[test]
fn a_changed_version() {
    let toolkit = Toolkit::new().edit_in("cudaTypedefs.h", "*PFN_cuArrayGetPlane_v", "11020", "11030");
    assert_mismatches(&toolkit.check(), &["cuArrayGetPlane: version is 11020 in Rust, 11030 in the header"]);
}

#[test]
fn a_header_may_drop_a_replaced_signature() {
    let toolkit = Toolkit::new()
        .rewrite("cudaTypedefs.h", |text| text.replace("PFN_cuMemcpy3DBatchAsync_v12080", "gone"));
    assert_mismatches(&toolkit.check(), &[]);
}

#[test]
fn windows_line_ends_and_a_byte_order_mark_change_nothing() {
    let windows = |text: String| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let toolkit = Toolkit::new().edit("#define CU_TRSF_SRGB", "0x10", "0x08");
    let unix = toolkit.check();
    let report = toolkit.rewrite("cuda.h", windows).rewrite("cudaTypedefs.h", windows).check();
    assert_mismatches(&report, &["TextureFlags.CU_TRSF_SRGB: value is 16 in Rust, 8 in the header"]);
    assert_eq!(format!("{report:?}"), format!("{unix:?}"));
}
