/* Look-ups in the generated table of signatures. */
#include "ops/schema/schema.h"

#include <string.h>

#include "ops/schema/signature_table.inc"

/* In the order of strcmp. */
static int compare_names(Bytes name, const char *known) {
    for (size_t i = 0; i < name.size; i++) {
        if (known[i] == '\0')
            return 1;
        if (name.data[i] != known[i])
            return (unsigned char)name.data[i] - (unsigned char)known[i];
    }
    return known[name.size] == '\0' ? 0 : -1;
}

OpId op_find(const char *domain, Bytes name) {
    OpId low = OP_NONE + 1;
    OpId high = OP_STANDARD_COUNT;
    while (low < high) {
        OpId middle = low + (high - low) / 2;
        const Signature *signature = op_newest(middle);
        int order = compare_names(name, signature->name);
        if (order == 0)
            return strcmp(domain, signature->domain) == 0 ? middle : OP_NONE;
        if (order < 0)
            high = middle;
        else
            low = middle + 1;
    }
    return OP_NONE;
}

const Signature *op_oldest(OpId op) {
    return op_is_standard(op) ? &signatures[first_signature[op]] : NULL;
}

const Signature *op_newest(OpId op) {
    return op_is_standard(op) ? &signatures[first_signature[op + 1] - 1] : NULL;
}

const Signature *op_at(OpId op, int64_t opset) {
    if (!op_is_standard(op) || opset < op_oldest(op)->since)
        return NULL;
    const Signature *signature = op_newest(op);
    while (signature->since > opset)
        signature--;
    return signature;
}

const Signature *op_version_of(const Node *node) {
    if (node->staged)
        return op_newest(node->op);
    int64_t opset = graph_opset(node->graph, node->domain);
    int64_t newest = *node->domain ? domain_newest(node->domain) : OPSET_NEWEST;
    return opset <= newest ? op_at(node->op, opset) : NULL;
}

int64_t domain_newest(const char *domain) {
    for (size_t i = 0; i < COUNT_OF(newest_versions); i++)
        if (names_equal(domain, newest_versions[i].domain))
            return newest_versions[i].version;
    return 0;
}

int signature_attr(const Signature *signature, const char *name) {
    for (uint32_t i = 0; i < signature->attr_count; i++)
        if (names_equal(name, signature->attrs[i].name))
            return (int)i;
    return -1;
}

static const Formal *formal_at(const Formal *formals, size_t count, size_t index) {
    if (index < count)
        return &formals[index];
    return count > 0 && formals[count - 1].arity == ARITY_VARIADIC ? &formals[count - 1] : NULL;
}

const Formal *signature_input(const Signature *signature, size_t index) {
    return formal_at(signature->inputs, signature->input_count, index);
}

const Formal *signature_output(const Signature *signature, size_t index) {
    return formal_at(signature->outputs, signature->output_count, index);
}
