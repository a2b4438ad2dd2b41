/* Recognizes files that users mistake for ONNX models. */
#include "onnx/other_formats.h"

enum { TEXT_SAMPLE = 512, MAX_LFS_POINTER = 16 * 1024 };

bool file_is_text(Bytes bytes) {
    size_t size = bytes.size < TEXT_SAMPLE ? bytes.size : TEXT_SAMPLE;
    for (size_t i = 0; i < size; i++) {
        char c = bytes.data[i];
        if ((unsigned char)c < ' ' && c != '\n' && c != '\r' && c != '\t')
            return false;
    }
    return true;
}

bool file_is_lfs_pointer(Bytes bytes) {
    return bytes.size <= MAX_LFS_POINTER && glob_matches(bytes_of("version *git-lfs*"), bytes);
}

bool file_is_npy(Bytes bytes) {
    return bytes.size >= 6 && memcmp(bytes.data, "\x93NUMPY", 6) == 0;
}

/* A zip archive whose first member is a .npy file. */
bool file_is_npz(Bytes bytes) {
    enum { NAME_SIZE_AT = 26, NAME_AT = 30 };
    if (bytes.size < NAME_AT || memcmp(bytes.data, "PK\x03\x04", 4) != 0)
        return false;
    const unsigned char *length = (const unsigned char *)bytes.data + NAME_SIZE_AT;
    Bytes name = {bytes.data + NAME_AT, length[0] | (size_t)length[1] << 8};
    return name.size <= bytes.size - NAME_AT && glob_matches(bytes_of("*.npy"), name);
}

const char *file_other_format(Bytes bytes) {
    static const struct {
        size_t offset;
        const char *magic;
        const char *meaning;
    } formats[] = {
        {0, "PK\x03\x04",
         "it is a zip archive, as PyTorch and Keras files are; unpack or export it"},
        {0, "\x1F\x8B", "it is a gzip archive; unpack it"},
        {257, "ustar", "it is a tar archive; unpack it"},
        {4, "TFL3", "it is a TFLite model; convert it to ONNX"},
        {4, "ORTM", "it is in ONNX Runtime's ORT format; use the .onnx file that it was made from"},
        {0, "GGUF", "it is a GGUF file"},
        {0, "\x89HDF", "it is an HDF5 file, as Keras saves; convert it to ONNX"},
        {0, "\x80\x02\x8A", "it is a PyTorch pickle; export it to ONNX"},
    };
    if (bytes.size == 0)
        return "it is empty";
    if (file_is_lfs_pointer(bytes))
        return "it is a Git LFS pointer; fetch the file with `git lfs pull`";
    if (file_is_npy(bytes) || file_is_npz(bytes))
        return "it is a NumPy file, which holds only arrays";
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        size_t size = strlen(formats[i].magic);
        if (bytes.size >= formats[i].offset + size &&
            memcmp(bytes.data + formats[i].offset, formats[i].magic, size) == 0)
            return formats[i].meaning;
    }
    bool is_text = file_is_text(bytes) || has_utf16_mark(bytes);
    return is_text ? "it is text, and a model is a binary file" : NULL;
}
