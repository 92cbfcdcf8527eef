/* The Fourier transform that audio models start with.
 *
 * A complex tensor is two real ones: it stands for its real part, and holds the other. */

#include "base/element.h"
#include "formats/tflite/reader.h"

acl_tflite_tensor *acl_tflite_rfft(acl_tflite_call *call)
{
    enum { ROWS = -3 }; /* once the last axis has the parts of each number */
    acl_tflite_tensor *x = call->in[0], *lengths = call->in[1];
    if (lengths->desc.type != ACL_I32 || acl_desc_count(&lengths->desc) != 2 || x->desc.rank < 2 ||
        x->imaginary || !call->out[0]->imaginary)
        return acl_tflite_refuse(call, "it needs real matrices, two lengths and a complex output");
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
    acl_tflite_settle(call, imaginary);
    call->out[0]->imaginary->value = imaginary->value;
    return acl_tflite_squeeze(call, acl_tflite_cut(call, y, -1, 0, 1), -1);
}

acl_tflite_tensor *acl_tflite_imaginary(acl_tflite_call *call)
{
    acl_tflite_tensor *part = call->in[0]->imaginary;
    return part ? part : acl_tflite_refuse(call, "its input is not complex");
}

acl_tflite_tensor *acl_tflite_magnitude(acl_tflite_call *call)
{
    acl_tflite_tensor *part = acl_tflite_imaginary(call);
    if (!part)
        return NULL;
    acl_tflite_tensor *square = acl_tflite_square(call);
    return ACL_TFLITE_OP(
        call, "sqrt", ACL_TFLITE_OP(call, "add", square, ACL_TFLITE_OP(call, "mul", part, part)));
}
