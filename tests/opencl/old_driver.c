/* An OpenCL library with three devices that know only version 1.0's queries and the built-in kernels.
   The second cannot tell its vendor, and the third fails a newer query for another reason. */
#include <stdint.h>
#include <string.h>

enum { OUT_OF_RESOURCES = -5, INVALID_VALUE = -30 };

int32_t clGetPlatformIDs(uint32_t room, uintptr_t *platforms, uint32_t *count) {
    if (count) *count = 1;
    if (room) platforms[0] = 1;
    return 0;
}

int32_t clGetDeviceIDs(uintptr_t platform, uint64_t type, uint32_t room, uintptr_t *devices, uint32_t *count) {
    if (count) *count = 3;
    for (uint32_t i = 0; i < room; i++) devices[i] = i + 1;
    return 0;
}

int32_t clGetDeviceInfo(uintptr_t device, uint32_t query, size_t room, void *value, size_t *size) {
    uint64_t number = 0;
    const char *text = NULL;
    if (device == 2 && query == 0x102C) return INVALID_VALUE;
    if (device == 3 && query == 0x1053) return OUT_OF_RESOURCES;
    switch (query) {
    case 0x1000: number = 4 | 1ull << 40; break;     /* type: a GPU, and a vendor's bit */
    case 0x101C: number = 77; break;                 /* cache kind */
    case 0x1022: number = 1; break;                  /* local memory kind */
    case 0x102B: text = "Old \xff"; break;           /* name, not UTF-8 */
    case 0x1030: text = " cl_a  cl_b\t "; break;     /* extensions */
    case 0x103F: text = ";blur; sharpen ;; "; break; /* built-in kernels */
    default: if (query > 0x1031) return INVALID_VALUE;
    }
    size_t bytes = text ? strlen(text) + 1 : sizeof number;
    if (size) *size = bytes;
    if (value) memcpy(value, text ? (const void *)text : &number, room < bytes ? room : bytes);
    return 0;
}
