/* Adds up the parts of a GEMM whose depth was split, four sums to an item. */

__kernel void gemm_join(PRODUCT, READS(partial), int parts, int fours, divisor fours_in_row)
{
    int at = get_global_id(0);
    if (at >= fours)
        return;
    INPUT(float4, partial);
    float4 sums = 0;
    for (int part = 0; part < parts; part++)
        sums += partial[part * fours + at];
    EPILOGUE(end);
    const int column = take_digit(&at, fours_in_row) * 4;
    finish4(&end, at, column, sums, 4);
}
