/* Times CLBlast's SGEMM on the first OpenCL device, as acl-tune gemm times ours: row-major random
 * matrices that are on the device already, and the median of rounds of several calls in a row.
 *
 *     cc -O2 tests/bench/clblast_sgemm.c -lclblast -lOpenCL -o clblast-sgemm
 *     ./clblast-sgemm 4096 4096 4096
 */

#define CL_TARGET_OPENCL_VERSION 120

#include <clblast_c.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { ROUNDS = 9, IN_A_ROW = 4 };

static void require(int status, const char *what)
{
    if (status != 0) {
        fprintf(stderr, "%s failed with %d\n", what, status);
        exit(1);
    }
}

static double milliseconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e3 + (double)now.tv_nsec / 1e6;
}

static cl_mem random_matrix(cl_context context, size_t count)
{
    float *data = calloc(count, sizeof *data);
    require(!data, "calloc");
    for (size_t i = 0; i < count; i++)
        data[i] = (float)(2 * drand48() - 1);
    cl_int status;
    cl_mem matrix =
        clCreateBuffer(context, CL_MEM_COPY_HOST_PTR, count * sizeof *data, data, &status);
    require(status, "clCreateBuffer");
    free(data);
    return matrix;
}

static int by_value(const void *a, const void *b)
{
    const double first = *(const double *)a, second = *(const double *)b;
    return (first > second) - (first < second);
}

int main(int argc, char **argv)
{
    size_t sizes[3] = {0};
    for (int i = 0; i < 3 && argc == 4; i++)
        sizes[i] = strtoul(argv[i + 1], NULL, 10);
    const size_t m = sizes[0], n = sizes[1], k = sizes[2];
    if (m == 0 || n == 0 || k == 0) {
        fputs("usage: clblast-sgemm M N K\n", stderr);
        return 2;
    }

    cl_platform_id platform;
    cl_device_id device;
    cl_int status;
    char name[256];
    require(clGetPlatformIDs(1, &platform, NULL), "clGetPlatformIDs");
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL), "clGetDeviceIDs");
    require(clGetDeviceInfo(device, CL_DEVICE_NAME, sizeof name, name, NULL), "clGetDeviceInfo");
    cl_context context = clCreateContext(NULL, 1, &device, NULL, NULL, &status);
    require(status, "clCreateContext");
    cl_command_queue queue = clCreateCommandQueue(context, device, 0, &status);
    require(status, "clCreateCommandQueue");

    /* With a buffer to work in, it allocates nothing while it is timed. */
    size_t spare_bytes;
    require(CLBlastSGemmTempBufferSize(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                       CLBlastTransposeNo, m, n, k, 0, k, 0, n, 0, n, &queue,
                                       &spare_bytes),
            "CLBlastSGemmTempBufferSize");
    cl_mem spare = random_matrix(context, spare_bytes / sizeof(float) + 1);
    cl_mem a = random_matrix(context, m * k), b = random_matrix(context, k * n);
    cl_mem c = random_matrix(context, m * n);

    double times[1 + ROUNDS]; /* the first builds the kernels */
    for (int round = 0; round <= ROUNDS; round++) {
        const double start = milliseconds();
        for (int i = 0; i < IN_A_ROW; i++)
            require(CLBlastSgemmWithTempBuffer(CLBlastLayoutRowMajor, CLBlastTransposeNo,
                                               CLBlastTransposeNo, m, n, k, 1, a, 0, k, b, 0, n, 0,
                                               c, 0, n, &queue, NULL, spare),
                    "CLBlastSgemmWithTempBuffer");
        require(clFinish(queue), "clFinish");
        times[round] = (milliseconds() - start) / IN_A_ROW;
    }
    qsort(times + 1, ROUNDS, sizeof *times, by_value);
    const double median = times[1 + ROUNDS / 2];
    printf("CLBlast on %s: %.4f ms, %.1f GFLOP/s\n", name, median,
           2e-6 * (double)m * (double)n * (double)k / median);
    return 0;
}
