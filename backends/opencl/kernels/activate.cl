/* An activation by itself, an element to an item. */

__kernel void activate_each(READS(x), WRITES(y), int count, ACTIVATION)
{
    INPUT(element, x);
    OUTPUT(element, y);
    const int i = get_global_id(0);
    if (i < count)
        STORE(y + i, ACTIVATE(LOAD(x + i)));
}
