/* Attributes. */
#include "onnx/reader.h"

#include <string.h>

static AttrKind kind_stored_in(uint32_t tag) {
    for (size_t kind = ATTR_FLOAT; kind < COUNT_OF(attr_value_tags); kind++)
        if (TAG_NUMBER(attr_value_tags[kind]) == TAG_NUMBER(tag))
            return (AttrKind)kind;
    return ATTR_UNDEFINED;
}

/* Old files give no kind, and leave it to whichever field is there. */
static void read_header(Reader *reader, Attr *attr, Bytes message) {
    uint64_t kind = ATTR_UNDEFINED;
    uint32_t stored = 0;
    for (Field field; reader_next(reader, &message, &field);) {
        if (field.tag == PB_ATTRIBUTE_NAME)
            attr->name = reader_intern(reader, field.bytes);
        else if (field.tag == PB_ATTRIBUTE_REF_ATTR_NAME)
            attr->reference = field.bytes.size ? reader_intern(reader, field.bytes) : NULL;
        else if (field.tag == PB_ATTRIBUTE_TYPE)
            kind = field.number;
        else if (!stored && kind_stored_in(field.tag) != ATTR_UNDEFINED)
            stored = field.tag;
    }
    if (kind == ATTR_UNDEFINED)
        attr->kind = kind_stored_in(stored);
    else if (kind < COUNT_OF(attr_value_tags))
        attr->kind = (AttrKind)kind;
}

static uint32_t list_count(Reader *reader, size_t count) {
    if (count > UINT32_MAX)
        reader_fail(reader, "an attribute has too many items");
    return (uint32_t)count;
}

static Bytes required_value(Reader *reader, const Attr *attr, Bytes message) {
    Bytes value = reader_submessage(reader, message, attr_value_tags[attr->kind]);
    if (!value.data)
        reader_fail(reader, "the attribute %s has no value",
                    reader_quote(reader, bytes_of(attr->name)));
    return value;
}

static void read_number_list(Reader *reader, Attr *attr, Bytes message) {
    NumberList numbers = {reader, attr_value_tags[attr->kind], message, {0}};
    attr->count = list_count(reader, numbers_count(numbers));
    if (attr->kind == ATTR_INTS) {
        attr->ints = numbers_as_ints(numbers, attr->count);
    } else {
        float *floats = NEW_ARRAY(reader->arena, float, attr->count);
        numbers_copy(numbers, floats);
        attr->floats = floats;
    }
}

static void read_other_list(Reader *reader, Scope *scope, Attr *attr, Bytes message) {
    size_t count;
    const Bytes *items = reader_strings(reader, message, attr_value_tags[attr->kind], &count);
    attr->count = list_count(reader, count);
    if (attr->kind == ATTR_STRINGS) {
        attr->strings = items;
    } else if (attr->kind == ATTR_TENSORS) {
        attr->tensors = NEW_ARRAY(reader->arena, Tensor *, count);
        for (size_t i = 0; i < count; i++)
            attr->tensors[i] = read_tensor(reader, items[i], NULL);
    } else {
        attr->graphs = NEW_ARRAY(reader->arena, Graph *, count);
        for (size_t i = 0; i < count; i++)
            attr->graphs[i] = read_subgraph(reader, scope, items[i]);
    }
}

/* Takes a single number or string, and checks every field that read_compound will not read. */
static void read_simple(Reader *reader, Attr *attr, Bytes message) {
    bool in_union = !attr->reference && (attr->kind <= ATTR_GRAPHS || attr->kind == ATTR_TYPE);
    uint32_t tag = in_union ? attr_value_tags[attr->kind] : 0;
    if (tag == PB_ATTRIBUTE_S)
        attr->s = bytes_of("");
    for (Field field; wire_next(&message, &field);) {
        if (field.tag == PB_ATTRIBUTE_NAME || field.tag == PB_ATTRIBUTE_TYPE)
            continue;
        if (field.tag != tag)
            reader_pass_through(reader, &onnx__attribute_proto__descriptor, &field);
        else if (tag == PB_ATTRIBUTE_F)
            memcpy(&attr->f, field.bytes.data, sizeof attr->f);
        else if (tag == PB_ATTRIBUTE_I)
            attr->i = (int64_t)field.number;
        else if (tag == PB_ATTRIBUTE_S)
            attr->s = field.bytes;
    }
}

static void read_compound(Reader *reader, Scope *scope, Attr *attr, Bytes message) {
    switch (attr->kind) {
    case ATTR_TENSOR:
        attr->tensor = read_tensor(reader, required_value(reader, attr, message), NULL);
        break;
    case ATTR_GRAPH:
        attr->graph = read_subgraph(reader, scope, required_value(reader, attr, message));
        break;
    case ATTR_TYPE:
        attr->type = read_type(reader, required_value(reader, attr, message), NULL);
        break;
    case ATTR_FLOATS:
    case ATTR_INTS:
        read_number_list(reader, attr, message);
        break;
    case ATTR_STRINGS:
    case ATTR_TENSORS:
    case ATTR_GRAPHS:
        read_other_list(reader, scope, attr, message);
        break;
    default:
        break;
    }
}

Attr read_attr(Reader *reader, Scope *scope, Bytes message) {
    AttrSource *source = NEW(reader->arena, AttrSource);
    source->message = message;
    Attr attr = {.name = "", .source = source};
    read_header(reader, &attr, message);
    /* A graph that no node owns can't be modelled. It takes a kind that only its source holds. */
    if (!scope && (attr.kind == ATTR_GRAPH || attr.kind == ATTR_GRAPHS))
        attr.kind = ATTR_TYPES;
    read_simple(reader, &attr, message);
    if (!attr.reference)
        read_compound(reader, scope, &attr, message);
    return attr;
}
