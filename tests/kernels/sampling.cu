// Fetches from every kind of texture, and writes to surfaces. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: nvcc sm_75 7.0

enum Kind { INDEX, D1, D2, D3, LAYERED_1D, LAYERED_2D, CUBE, LAYERED_CUBE, GATHER };
struct Point { float x, y, z, layer, level; };

template <typename T> __device__ T fetch(cudaTextureObject_t t, Kind kind, Point p) {
    switch (kind) {
        case INDEX: return tex1Dfetch<T>(t, (int)p.x);
        case D1: return tex1DLod<T>(t, p.x, p.level);
        case D2: return tex2DLod<T>(t, p.x, p.y, p.level);
        case D3: return tex3DLod<T>(t, p.x, p.y, p.z, p.level);
        case LAYERED_1D: return tex1DLayeredLod<T>(t, p.x, (int)p.layer, p.level);
        case LAYERED_2D: return tex2DLayeredLod<T>(t, p.x, p.y, (int)p.layer, p.level);
        case CUBE: return texCubemapLod<T>(t, p.x, p.y, p.z, p.level);
        case LAYERED_CUBE: return texCubemapLayeredLod<T>(t, p.x, p.y, p.z, (int)p.layer, p.level);
        default: return tex2Dgather<T>(t, p.x, p.y, 0);
    }
}

template <typename T> __device__ float4 as_floats(T v) { return make_float4(v.x, v.y, v.z, v.w); }

// `type` is 0 for floats, 1 for unsigned and 2 for signed integers. One block for each point.
extern "C" __global__ void sample(cudaTextureObject_t t, Kind kind, unsigned type, const Point *points, float4 *out) {
    Point p = points[blockIdx.x];
    out[blockIdx.x] = type == 0 ? fetch<float4>(t, kind, p)
                    : type == 1 ? as_floats(fetch<uint4>(t, kind, p))
                                : as_floats(fetch<int4>(t, kind, p));
}

// One block for each texel, which gets its own index.
extern "C" __global__ void number(cudaSurfaceObject_t s, Kind kind) {
    unsigned x = blockIdx.x * 4, y = blockIdx.y, z = blockIdx.z;
    unsigned index = (z * gridDim.y + y) * gridDim.x + blockIdx.x;
    switch (kind) {
        case D1: surf1Dwrite(index, s, x); break;
        case D2: surf2Dwrite(index, s, x, y); break;
        case D3: surf3Dwrite(index, s, x, y, z); break;
        case LAYERED_1D: surf1DLayeredwrite(index, s, x, z); break;
        default: surf2DLayeredwrite(index, s, x, y, z); break;
    }
}
