/* The Fourier transform that audio models start with, and arithmetic on its complex numbers.
 *
 * A complex tensor is two real ones: it stands for its real part, and holds the other. */

#include "base/element.h"
#include "formats/tflite/reader.h"

/* Whether just those are complex that should be. Otherwise the call is refused. */
static bool expect_complex(acl_tflite_call *call, size_t inputs, bool output)
{
    bool fit = !call->out[0]->imaginary == !output;
    for (size_t i = 0; i < call->row->inputs; i++)
        fit &= !call->in[i]->imaginary == (i >= inputs);
    if (!fit || (output && call->activation))
        acl_tflite_refuse(call, "its real and complex tensors do not go together");
    return !call->refused;
}

static acl_tflite_tensor *give_parts(acl_tflite_call *call, acl_tflite_tensor *real,
                                     acl_tflite_tensor *imaginary)
{
    acl_tflite_settle(call, imaginary);
    call->out[0]->imaginary->value = acl_tflite_value(call->reader, imaginary, "imaginary");
    return real;
}

acl_tflite_tensor *acl_tflite_rfft(acl_tflite_call *call)
{
    enum { ROWS = -3 }; /* once the last axis has the parts of each number */
    acl_tflite_tensor *x = call->in[0], *lengths = call->in[1];
    if (!expect_complex(call, 0, true) || lengths->desc.type != ACL_I32 ||
        acl_desc_count(&lengths->desc) != 2 || x->desc.rank < 2)
        return acl_tflite_refuse(call, "it needs matrices and two lengths");
    const int rows = x->desc.rank - 2;
    const bool is_one_row = lengths->data && acl_load_integer(ACL_I32, lengths->data, 0) == 1 &&
                            x->desc.shape[rows] == 1 && !(x->free_axes >> rows & 1);
    acl_tflite_tensor *y = ACL_TFLITE_OP(call, "fft", acl_tflite_unsqueeze(call, x, -1));
    acl_tflite_with(y, "onesided", true);
    acl_tflite_with_from(call, y, "length", acl_tflite_item(call, lengths, 0, 1));
    if (!is_one_row) {
        y = acl_tflite_with(ACL_TFLITE_OP(call, "fft", y), "axis", ROWS);
        acl_tflite_with_from(call, y, "length", acl_tflite_item(call, lengths, 0, 0));
    }
    acl_tflite_tensor *imaginary = acl_tflite_squeeze(call, acl_tflite_cut(call, y, -1, 1, 2), -1);
    return give_parts(call, acl_tflite_squeeze(call, acl_tflite_cut(call, y, -1, 0, 1), -1),
                      imaginary);
}

acl_tflite_tensor *acl_tflite_real_part(acl_tflite_call *call)
{
    return expect_complex(call, 1, false) ? call->in[0] : NULL;
}

acl_tflite_tensor *acl_tflite_imaginary_part(acl_tflite_call *call)
{
    return expect_complex(call, 1, false) ? call->in[0]->imaginary : NULL;
}

acl_tflite_tensor *acl_tflite_magnitude(acl_tflite_call *call)
{
    acl_tflite_tensor *part = acl_tflite_imaginary_part(call);
    if (!part)
        return NULL;
    acl_tflite_tensor *square = acl_tflite_square(call);
    return ACL_TFLITE_OP(
        call, "sqrt", ACL_TFLITE_OP(call, "add", square, ACL_TFLITE_OP(call, "mul", part, part)));
}

/* Or the difference. */
acl_tflite_tensor *acl_tflite_complex_sum(acl_tflite_call *call)
{
    if (!expect_complex(call, 2, true))
        return NULL;
    acl_tflite_tensor *imaginary =
        ACL_TFLITE_OP(call, call->row->op, call->in[0]->imaginary, call->in[1]->imaginary);
    return give_parts(call, acl_tflite_plain(call), imaginary);
}

acl_tflite_tensor *acl_tflite_complex_product(acl_tflite_call *call)
{
    if (!expect_complex(call, 2, true))
        return NULL;
    acl_tflite_tensor *a = call->in[0], *b = call->in[1];
    acl_tflite_tensor *real = ACL_TFLITE_OP(call, "sub", ACL_TFLITE_OP(call, "mul", a, b),
                                            ACL_TFLITE_OP(call, "mul", a->imaginary, b->imaginary));
    return give_parts(call, real,
                      ACL_TFLITE_OP(call, "add", ACL_TFLITE_OP(call, "mul", a, b->imaginary),
                                    ACL_TFLITE_OP(call, "mul", a->imaginary, b)));
}

/* To a real type, it drops the imaginary part. */
acl_tflite_tensor *acl_tflite_complex_cast(acl_tflite_call *call)
{
    acl_tflite_tensor *x = call->in[0], *real = acl_tflite_convert(call);
    if (!call->out[0]->imaginary)
        return real;
    return give_parts(call, real,
                      x->imaginary ? x->imaginary
                                   : acl_tflite_expand(call, acl_tflite_scalar(call, ACL_F32, 0),
                                                       ACL_TFLITE_OP(call, "shape", x)));
}
