/* Anchors: the boxes that a detector's numbers are relative to. */

#ifndef ACL_VISION_RESULTS_ANCHORS_H
#define ACL_VISION_RESULTS_ANCHORS_H

#include "vision/results/decoder.h"

/* In fractions of the input. */
typedef struct acl_anchor_box {
    float x, y, width, height;
} acl_anchor_box;

static inline bool acl_has_anchors(const acl_decoder *decoder)
{
    return decoder->coding >= ACL_BOXES_YOLOX;
}

/* Whether a box's numbers give y before x, and the height before the width. */
static inline bool acl_y_comes_first(const acl_decoder *decoder)
{
    size_t usual = decoder->coding == ACL_BOXES_SSD ? ACL_ORDER_YX : ACL_ORDER_XY;
    return acl_key_choice(decoder->spec, ACL_KEY_ORDER, usual) == ACL_ORDER_YX;
}

/* How many the strides make. Where a detector has variants, it is the one with an anchor for each
 * box, or else the usual one. */
int64_t acl_anchor_count(const acl_decoder *decoder);
/* Whether so many boxes are one for each cell of YOLOX's grids. YOLOv5 has three. */
static inline bool acl_fills_yolox_grids(const acl_decoder *decoder, int64_t box_count)
{
    acl_decoder yolox = *decoder;
    yolox.coding = ACL_BOXES_YOLOX;
    return acl_anchor_count(&yolox) == box_count;
}
/* "[8,16,32]" */
acl_phrase acl_strides_phrase(const acl_decoder *decoder);
/* One for each box of a valid decoder. */
const acl_anchor_box *acl_anchors_make(acl_arena *arena, const acl_decoder *decoder);

#endif
