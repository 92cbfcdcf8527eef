/* Nothing but multiply-adds, to measure a device's peak: 256 a round, in 16 independent chains. */

__kernel void fma_rate(WRITES(y), int rounds, float factor, float term)
{
    OUTPUT(float, y);
    const int item = get_global_id(0);
    float16 x = (float16)(0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15) + (float)item;
#pragma unroll 4
    for (int round = 0; round < rounds; round++) {
#pragma unroll
        for (int i = 0; i < 16; i++)
            x = x * factor + term;
    }
    const float4 four = x.lo.lo + x.lo.hi + x.hi.lo + x.hi.hi;
    y[item] = four.x + four.y + four.z + four.w;
}
