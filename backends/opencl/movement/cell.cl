/* A `cell` is what a kernel moves at once, whatever the elements in it are. */

#if CELL_BYTES == 1
typedef uchar cell;
#elif CELL_BYTES == 2
typedef ushort cell;
#elif CELL_BYTES == 4
typedef uint cell;
#elif CELL_BYTES == 8
typedef uint2 cell;
#else
typedef uint4 cell;
#endif
