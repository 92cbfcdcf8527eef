/* Tells files by their signatures, and gives a remedy for one that is not what was asked for. */

#include "base/diagnostics/sniff.h"

#include <string.h>

typedef struct signature {
    size_t offset;
    const char *bytes;
    size_t size;
} signature;

#define AT(offset, bytes)                                                                          \
    {                                                                                              \
        offset, bytes, sizeof(bytes) - 1                                                           \
    }

/* Each has a remedy for each role. Where that is NULL, the file is in the wrong place; where it is
 * empty, the role's reader knows the format, and has more to say. */
typedef const char *const remedies[ACL_ROLE_TEXT + 1];

#define SAVE_FILE "safetensors.torch.save_file(model.state_dict(), PATH)"
#define UNPACK "unpack it first"

static remedies checkpoint = {
    [ACL_ROLE_MODEL] = "export the model with torch.onnx.export, or write its graph in YAML and "
                       "save its weights with " SAVE_FILE,
    [ACL_ROLE_TENSORS] = "save a PyTorch checkpoint with " SAVE_FILE ", or arrays with "
                         "safetensors.numpy.save_file",
    [ACL_ROLE_PICTURE] = "name a picture, or save an array as .npy and several as safetensors",
};
static remedies keras = {[ACL_ROLE_MODEL] = "export the model to ONNX or TFLite",
                         [ACL_ROLE_TENSORS] = "export the model to ONNX or TFLite"};
static remedies packed = {UNPACK, UNPACK, UNPACK, UNPACK};
static remedies other_picture = {[ACL_ROLE_PICTURE] = "convert it to PNG or JPEG"};
static remedies picture = {[ACL_ROLE_PICTURE] = ""};
static remedies tensors = {[ACL_ROLE_TENSORS] = ""};

static remedies wrong_place = {
    [ACL_ROLE_MODEL] = "a model is a YAML graph, or an ONNX or TFLite file, so check the path and "
                       "the order of the arguments",
    [ACL_ROLE_TENSORS] = "name the file that holds the tensors",
    [ACL_ROLE_PICTURE] = "name a picture",
    [ACL_ROLE_TEXT] = "check that the path names the file that you mean",
};

static const struct {
    signature start;
    const char *what;
    const char *const *remedies;
    acl_file_kind kind;
} kinds[] = {
    /* First, because the length that it starts with may be any other signature. */
    {AT(4, "\0\0\0\0{"), "a safetensors file, which holds only tensors", tensors,
     ACL_FILE_SAFETENSORS},
    {AT(0, "\x93NUMPY"), "a .npy file, which holds one tensor", tensors, ACL_FILE_NPY},
    {AT(0, "PK\3\4"), "a zip archive, as pickle checkpoints and .npz are", checkpoint},
    {AT(0, "\x80\x02"), "a Python pickle", checkpoint},
    {AT(0, "\x80\x03"), "a Python pickle", checkpoint},
    {AT(0, "\x80\x04"), "a Python pickle", checkpoint},
    {AT(0, "\x80\x05"), "a Python pickle", checkpoint},
    {AT(0, "\x89HDF"), "an HDF5 file, as Keras writes", keras},
    {AT(0, "\x1f\x8b\x08"), "compressed with gzip", packed},
    {AT(0, "\x89PNG"), "a PNG picture", picture, ACL_FILE_PICTURE},
    {AT(0, "\xff\xd8\xff"), "a JPEG picture", picture, ACL_FILE_PICTURE},
    {AT(8, "WEBP"), "a WebP picture", other_picture},
    {AT(4, "ftyphe"), "a HEIC picture", other_picture},
    {AT(4, "ftypmif1"), "a HEIC picture", other_picture},
    {AT(4, "ftypmsf1"), "a HEIC picture", other_picture},
    {AT(4, "ftypavi"), "an AVIF picture", other_picture},
    {AT(0, "GIF8"), "a GIF picture", other_picture},
    {AT(0, "II*\0"), "a TIFF picture", other_picture},
    {AT(0, "MM\0*"), "a TIFF picture", other_picture},
};

static bool has(acl_bytes contents, signature wanted)
{
    return contents.size >= wanted.offset + wanted.size &&
           memcmp(contents.data + wanted.offset, wanted.bytes, wanted.size) == 0;
}

acl_file_kind acl_sniff_kind(acl_bytes contents)
{
    for (size_t i = 0; i < ACL_COUNT(kinds); i++)
        if (has(contents, kinds[i].start))
            return kinds[i].kind;
    /* Two letters are too little to go by. BMP's are followed by the size of a header, which is a
     * small number, and PNM's by a blank and then a comment or a number. */
    char head[ACL_SNIFFED_BYTES] = "";
    if (contents.size)
        memcpy(head, contents.data, ACL_MIN(contents.size, sizeof head));
    const bool is_bmp = head[0] == 'B' && head[1] == 'M' && head[14] && !head[15];
    const bool is_pnm = head[0] == 'P' && head[1] >= '1' && head[1] <= '6' && head[2] &&
                        strchr(" \t\r\n", head[2]) && head[3] &&
                        strchr(" \t\r\n#0123456789", head[3]);
    return is_bmp || is_pnm ? ACL_FILE_PICTURE : ACL_FILE_UNKNOWN;
}

bool acl_onnx_recognise(acl_bytes contents)
{
    /* The tags of the first two fields: the format's version, and the producer's name. */
    return contents.size > 0 && (contents.data[0] == 0x08 || contents.data[0] == 0x12);
}

bool acl_tflite_recognise(acl_bytes contents)
{
    /* The offset of the root, whose high byte is no character, and the identifier. */
    return contents.size >= 8 && contents.data[3] < '\t' &&
           memcmp(contents.data + 4, "TFL3", 4) == 0;
}

/* The pages of code hosts start with some empty lines. */
static bool is_web_page(acl_bytes contents)
{
    char head[64] = "";
    if (contents.size)
        memcpy(head, contents.data, ACL_MIN(contents.size, sizeof head - 1));
    char *tag = head + strspn(head, " \t\r\n");
    tag[strcspn(tag, " >\r\n")] = '\0';
    return acl_same_word(tag, "<!doctype") || acl_same_word(tag, "<html");
}

const char *acl_failed_download(acl_bytes contents)
{
    if (has(contents, (signature)AT(0, "version https://git-lfs")))
        return "it is a Git LFS pointer, not the file itself; run `git lfs pull`, or download the "
               "file";
    if (is_web_page(contents))
        return "it is a web page, not the file that the page shows; download the raw file";
    return NULL;
}

acl_phrase acl_sniff_phrase(acl_bytes contents, acl_file_role role)
{
    if (contents.size == 0)
        return acl_phrase_of("it is empty; if it was downloaded, download it again");
    const char *failure = acl_failed_download(contents);
    if (failure)
        return acl_phrase_of("%s", failure);
    for (size_t i = 0; i < ACL_COUNT(kinds); i++) {
        if (!has(contents, kinds[i].start))
            continue;
        const char *remedy = kinds[i].remedies[role] ? kinds[i].remedies[role] : wrong_place[role];
        return *remedy ? acl_phrase_of("it is %s; %s", kinds[i].what, remedy) : (acl_phrase){""};
    }
    return (acl_phrase){""};
}
