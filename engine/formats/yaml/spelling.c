/* Suggests our word for one that is misspelt, or that comes from another framework. */

#include <string.h>

#include "formats/yaml/reader.h"

/* How many candidates may be weighed for all the errors of one file. */
#define MAX_SPELLING_WORK 500000

/* Theirs are squeezed, and end in a space. A row applies only where our word is on offer. */
static const struct {
    const char *ours, *theirs;
} synonyms[] = {
    /* Operators. */
    {"conv", "convolution depthwiseconv "},
    {"conv_transpose", "deconv deconvolution transposedconv "},
    {"fully_connected", "linear dense fc gemm innerproduct "},
    {"batch_norm", "batchnormalization bn "},
    {"layer_norm", "layernormalization "},
    {"max_pool", "maxpooling "},
    {"avg_pool", "averagepool averagepooling "},
    {"global_avg_pool", "adaptiveavgpool globalaveragepool globalaveragepooling gap "},
    {"concat", "cat concatenate "},
    {"reshape", "view "},
    {"transpose", "permute "},
    {"identity", "dropout "},
    {"silu", "swish "},
    {"mul", "multiply "},
    {"matmul", "bmm mm "},
    {"split", "chunk "},
    {"resize", "upsample interpolate "},
    {"loop", "while for scan "},
    /* Keys. */
    {"pad", "padding pads "},
    {"kernel", "kernelsize kernelshape poolsize ksize size "},
    {"filters", "outchannels numoutput numfilters channels "},
    {"units", "outfeatures numoutput features "},
    {"dilation", "dilationrate "},
    {"bias", "usebias "},
    {"epsilon", "eps "},
    {"axis", "dim startdim "},
    {"axes", "dim dims axis "},
    {"perm", "dims axes order "},
    {"shape", "size dims "},
    {"type", "dtype datatype "},
    {"op", "type optype operator "},
    {"in", "input inputs from bottom "},
    {"name", "id output outputs top "},
    {"nodes", "layers "},
    {"format", "version "},
    {"params", "parameters args "},
    {"value", "data init initial "},
    {"state", "states variables "},
    {"next", "update "},
    {"when", "if "},
    {"labels", "classes "},
    {"filter", "interpolation resample "},
    {"color", "colour "},
    {"boxes", "detections bbox "},
    {"mask", "segmentation "},
    {"picture", "image "},
    {"threshold", "conf confidence scorethreshold "},
    {"iou", "nms iouthreshold nmsthreshold "},
    {"max_detections", "max maxdet maxcount limit "},
    /* Words. */
    {"f32", "float float32 fp32 "},
    {"f64", "double float64 fp64 "},
    {"f16", "half float16 fp16 "},
    {"i8", "int8 s8 "},
    {"u8", "uint8 byte "},
    {"i16", "int16 s16 "},
    {"u16", "uint16 "},
    {"i32", "int int32 s32 "},
    {"u32", "uint32 "},
    {"i64", "long int64 s64 "},
    {"bool", "boolean "},
    {"nchw", "channelsfirst chw "},
    {"nhwc", "channelslast hwc "},
    {"gray", "grey grayscale greyscale "},
    {"center", "centre "},
    {"crop", "centercrop "},
    {"bilinear", "linear "},
    {"bicubic", "cubic "},
    {"pillow", "pil torchvision "},
    {"opencv", "cv2 "},
};

static const char needless_keys[] = "inchannels infeatures numfeatures inplace momentum ";

/* In lower case, with no underscores or hyphens, and no "2d" at the end: "batchnorm ". */
static acl_phrase squeezed(const char *word)
{
    acl_phrase phrase;
    char *text = phrase.text;
    size_t size = 0;
    for (; *word && size < sizeof phrase.text - 2; word++)
        if (*word != '_' && *word != '-' && *word != ' ')
            text[size++] = (char)(*word >= 'A' && *word <= 'Z' ? *word - 'A' + 'a' : *word);
    if (size > 2 && text[size - 1] == 'd' && text[size - 2] >= '1' && text[size - 2] <= '3')
        size -= 2;
    memcpy(text + size, " ", 2);
    return phrase;
}

static bool lists(const char *list, const acl_phrase *word)
{
    for (; *list; list = strchr(list, ' ') + 1)
        if (strncmp(list, word->text, strlen(word->text)) == 0)
            return true;
    return false;
}

bool acl_yaml_is_needless_key(const char *key)
{
    acl_phrase word = squeezed(key);
    return lists(needless_keys, &word);
}

bool acl_yaml_may_suggest(acl_yaml_reader *reader, size_t candidates)
{
    if (reader->quiet || reader->spelling_work > MAX_SPELLING_WORK)
        return false;
    reader->spelling_work += candidates;
    return true;
}

int acl_yaml_closest(acl_yaml_reader *reader, const char *word, const char *const *words)
{
    if (!acl_yaml_may_suggest(reader, ACL_COUNT(synonyms)))
        return -1;
    acl_phrase theirs = squeezed(word);
    acl_speller speller = {word};
    int closest = -1;
    for (int i = 0; words[i] && acl_yaml_may_suggest(reader, 1); i++) {
        if (strcmp(squeezed(words[i]).text, theirs.text) == 0)
            return i;
        acl_speller_offer(&speller, words[i]);
        if (speller.best == words[i])
            closest = i;
    }
    for (size_t row = 0; row < ACL_COUNT(synonyms); row++)
        if (lists(synonyms[row].theirs, &theirs) &&
            acl_yaml_index_of(words, synonyms[row].ours) >= 0)
            return acl_yaml_index_of(words, synonyms[row].ours);
    return closest;
}

acl_phrase acl_yaml_hint(acl_yaml_reader *reader, const char *word, const char *const *words,
                         const char *lead)
{
    int closest = acl_yaml_closest(reader, word, words);
    if (closest >= 0)
        return acl_phrase_of("; did you mean '%s'?", words[closest]);
    if (lead && words[0] && acl_yaml_may_suggest(reader, 1))
        return acl_phrase_of("; %s %s", lead, acl_phrase_choices(words).text);
    return (acl_phrase){""};
}
