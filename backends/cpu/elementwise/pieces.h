/* Cuts the result of a broadcast into pieces that stay in the first cache. Whoever includes this
 * file first defines PIECE, the most elements in one, and a `piece` that starts with `begin`,
 * `rows` and `columns`. */

#ifndef ACL_BACKENDS_CPU_ELEMENTWISE_PIECES_H
#define ACL_BACKENDS_CPU_ELEMENTWISE_PIECES_H

#include "ops/common/broadcast.h"

static piece next_piece(const acl_broadcast *walk, size_t begin, size_t end)
{
    const size_t columns = (size_t)walk->shape[walk->rank - 1], column = begin % columns;
    const size_t room = ACL_MIN(end - begin, PIECE);
    if (walk->rank == 1 || column > 0 || room < columns)
        return (piece){begin, 1, ACL_MIN(room, columns - column)};
    const size_t rows = (size_t)walk->shape[walk->rank - 2];
    return (piece){begin, ACL_MIN(room / columns, rows - begin / columns % rows), columns};
}

#endif
