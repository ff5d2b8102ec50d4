// The kernels of the examples. After a change, run `python3 .ci/kernels.py build`.
//
// compiler: nvcc sm_75 7.0

extern "C" __global__ void square(float *values, unsigned count) {
    unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
    if (i < count) values[i] *= values[i];
}

extern "C" __global__ void sample_rgba(cudaTextureObject_t texture, uchar4 *out, unsigned width, unsigned height) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) out[(size_t)y * width + x] = tex2D<uchar4>(texture, x + 0.5f, y + 0.5f);
}

// One thread for each face (x) and level (y), which looks at the middle of that face.
extern "C" __global__ void sample_faces(cudaTextureObject_t cube, float *out) {
    unsigned axis = threadIdx.x / 2;
    float sign = threadIdx.x % 2 ? -1 : 1;
    out[threadIdx.y * 6 + threadIdx.x] =
        texCubemapLod<float>(cube, sign * (axis == 0), sign * (axis == 1), sign * (axis == 2), threadIdx.y);
}

// Fetches the middle of each texel of one level.
extern "C" __global__ void sample_level(cudaTextureObject_t texture, uchar4 *out, unsigned width, unsigned height, float level) {
    unsigned x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
    if (x < width && y < height) out[y * width + x] = tex2DLod<uchar4>(texture, (x + 0.5f) / width, (y + 0.5f) / height, level);
}

// Each inner cell of a cube gets three times its value plus its six neighbours', wrapping round.
extern "C" __global__ void stencil(const unsigned *in, unsigned *out, unsigned side) {
    unsigned x = threadIdx.x + 1, y = blockIdx.x + 1, z = blockIdx.y + 1, face = side * side, i = z * face + y * side + x;
    out[i] = 3 * in[i] + in[i - 1] + in[i + 1] + in[i - side] + in[i + side] + in[i - face] + in[i + face];
}
