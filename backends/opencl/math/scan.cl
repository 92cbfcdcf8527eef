/* Running sums and products, with a work-item to each part of a line. */

/* In the order of acl_scan_kind. */
enum { SCAN_SUM, SCAN_PRODUCT, SCAN_LOG_SUM_EXP };

static inline number scan_pair(number a, number b, int kind)
{
#if !IS_INTEGER
    if (kind == SCAN_LOG_SUM_EXP) /* equal infinities have no difference */
        return fmax(a, b) + log1p(a == b ? 1 : exp(-fabs(a - b)));
#endif
    return kind == SCAN_PRODUCT ? TIMES(a, b) : PLUS(a, b);
}

/* x and y are [outer, extent, inner], and hold numbers if they `are_totals`. `starts` and `totals`
 * are [outer, parts, inner], in the order of the scan. It writes either y or the totals. */
__kernel void scan(int type, READS(x), READS(starts), WRITES(y), WRITES(totals), int are_totals,
                   int count, divisor inner, divisor parts, int part, int extent, int kind,
                   number identity, int exclusive, int reverse)
{
    INPUT(uchar, x);
    INPUT(number, starts);
    OUTPUT(uchar, y);
    OUTPUT(number, totals);
    const int index = get_global_id(0);
    if (index >= count)
        return;
    int outer = index;
    const int within = take_digit(&outer, inner), first = take_digit(&outer, parts) * part;
    const int step = reverse ? -(int)inner.x : (int)inner.x;
    int at = (outer * extent + (reverse ? extent - 1 - first : first)) * (int)inner.x + within;

    number total = starts ? starts[index] : identity;
    for (int left = min(part, extent - first); left > 0; left--, at += step) {
        const number before = total;
        total = scan_pair(total, are_totals ? AT(const number, x, at) : LOAD_NUMBER(x, at), kind);
        if (y && are_totals)
            AT(number, y, at) = exclusive ? before : total;
        else if (y)
            STORE_NUMBER(y, at, exclusive ? before : total);
    }
    if (totals)
        totals[index] = total;
}
