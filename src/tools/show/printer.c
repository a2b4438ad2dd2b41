/* Spelling a model's values, types and nodes in the rule language. */
#include "tools/show/printer.h"

#include "tools/runtime/data.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define INLINE_LIMIT 10
#define DEEPEST_NESTING 6
#define LONGEST_NESTING 600

static void reserve_declared_names(Printer *printer, const Pack *pack) {
    DeclList decls = pack_list_decls(printer->arena, pack);
    for (size_t i = 0; i < decls.count; i++) {
        const Decl *decl = decls.items[i];
        if (decl->kind == DECL_DEFINE || decl->kind == DECL_PARAM || decl->kind == DECL_DOMAIN)
            identifiers_reserve(printer->arena, &printer->taken, decl->name);
        if (decl->kind == DECL_DOMAIN && !printer_declared_domain(printer, decl->body->value.chars))
            map_put_text(printer->arena->context, &printer->declared_domains,
                         decl->body->value.chars, (void *)decl->name);
    }
}

static void name_values(Printer *printer, Model *model) {
    ValueList values = {0};
    model_list_values(model, &values);
    for (size_t i = 0; i < values.count; i++) {
        const Value *value = values.items[i];
        printer->variables[value->id] =
            identifier_for(printer->arena, &printer->taken, value->name ? value->name : "", false);
    }
    VECTOR_FREE(printer->arena->context, &values);
}

Printer *printer_new(Text *text, Ops *ops, const Program *program, bool for_test) {
    Model *model = ops->model;
    Printer *printer = NEW(&model->arena, Printer);
    *printer = (Printer){
        .text = text, .ops = ops, .program = program, .arena = &model->arena, .for_test = for_test};
    printer->variables = NEW_ARRAY(printer->arena, const char *, model->value_count);
    identifiers_reserve_keywords(printer->arena, &printer->taken);
    for (size_t i = 0; i < program->packs.count; i++)
        reserve_declared_names(printer, program->packs.items[i]);
    name_values(printer, model);
    return printer;
}

const char *printer_variable(const Printer *printer, const Value *value) {
    return printer->variables[value->id];
}

const char *printer_declared_domain(const Printer *printer, const char *domain) {
    return map_get_text(&printer->declared_domains, domain);
}

const char *printer_domain(Printer *printer, const char *domain) {
    const char *word = map_get_text(&printer->domains, domain);
    word = word ? word : printer_declared_domain(printer, domain);
    if (!word) {
        const char *dot = strrchr(domain, '.');
        word = identifier_for(printer->arena, &printer->taken, dot ? dot + 1 : domain, false);
    }
    map_put_text(printer->arena->context, &printer->domains, domain, (void *)word);
    return word;
}

const Node *printer_view(const Printer *printer, const Node *node) {
    const Node *view = ops_view(printer->ops, node);
    return view ? view : node;
}

bool printer_skips(const Node *node) {
    const Value *output = node_output(node, 0);
    return node->op == OP_Constant && output && output->constant && !output->output_count;
}

bool printer_is_literal(const Tensor *tensor) {
    if (tensor->rank > 1 || tensor->count > INLINE_LIMIT || !dtype_is_real(tensor->dtype))
        return false;
    for (size_t i = 0; i < tensor->count; i++)
        if (isnan(tensor_float(tensor, i)))
            return false;
    return true;
}

/* Whether a literal at this input would be given the type that the constant has. */
static bool type_is_implied(const Node *view, size_t index) {
    const Signature *signature = op_newest(view->op);
    const Formal *formal = signature ? signature_input(signature, index) : NULL;
    if (!formal || formal->constraint < 0 || formal->mixed)
        return false;
    for (size_t i = 0; i < view->input_count; i++) {
        const Formal *other = signature_input(signature, i);
        const Value *input = node_input(view, i);
        if (input && !input->constant && other && other->constraint == formal->constraint)
            return true;
    }
    uint64_t allowed = signature->constraints[formal->constraint].tensors;
    return node_input(view, index)->constant->dtype == DTYPE_INT64 &&
           (allowed & ~(UINT64_C(1) << DTYPE_INT32)) == UINT64_C(1) << DTYPE_INT64;
}

bool printer_inlines(const Printer *printer, const Node *view, size_t index) {
    const Value *value = node_input(view, index);
    if (!value || !value->constant)
        return false;
    if (value->staged) /* It was an attribute, so it has no variable. */
        return true;
    return printer_is_literal(value->constant) &&
           (!printer->for_test || (value->use_count == 1 && type_is_implied(view, index)));
}

static void add_test_dim(Printer *printer, Dim dim) {
    if (dim_is_number(dim)) {
        text_printf(printer->text, "%" PRId64, dim.number);
        return;
    }
    const Symbol *symbol = dim_symbol(dim);
    if (!symbol || symbol->kind != SYMBOL_NAMED) {
        text_add(printer->text, "?");
        return;
    }
    /* In a test, one word is one size, so axes that only share a name get different words. */
    const char *word = map_get(&printer->symbols, symbol);
    if (!word) {
        word = identifier_for(printer->arena, &printer->taken, symbol->name, true);
        map_put(printer->arena->context, &printer->symbols, symbol, (void *)word);
    }
    text_add(printer->text, word);
}

void printer_add_type(Printer *printer, const Type *type) {
    if (!printer->for_test || type->kind != TYPE_TENSOR) {
        type_print(printer->text, type);
        return;
    }
    text_add(printer->text, dtype_name(type->dtype));
    if (!type->has_rank)
        return;
    text_add(printer->text, "[");
    for (int axis = 0; axis < type->rank; axis++) {
        text_add(printer->text, axis ? ", " : "");
        add_test_dim(printer, type->dims[axis]);
    }
    text_add(printer->text, "]");
}

void printer_add_operator(Printer *printer, const Node *node) {
    bool plain = identifier_is_valid(node->op_type);
    if (*node->domain || !plain || *node->op_type < 'A' || *node->op_type > 'Z')
        text_printf(printer->text, "%s::", printer_domain(printer, node->domain));
    if (plain)
        text_add(printer->text, node->op_type);
    else
        text_add_quoted(printer->text, bytes_of(node->op_type));
}

static void add_list(Printer *printer, const Attr *attr) {
    Text *text = printer->text;
    text_add(text, "[");
    for (size_t i = 0; i < attr->count; i++) {
        text_add(text, i ? ", " : "");
        if (i == PRINTER_LIST_LIMIT && !printer->for_test) {
            text_add(text, "*_");
            break;
        }
        if (attr->kind == ATTR_INTS)
            text_printf(text, "%" PRId64, attr->ints[i]);
        else if (attr->kind == ATTR_FLOATS)
            text_add_number(text, attr->floats[i], true);
        else
            text_add_quoted(text, attr->strings[i]);
    }
    text_add(text, "]");
}

static void add_tensor_attr(Printer *printer, const Tensor *tensor) {
    if (!printer_is_literal(tensor)) {
        text_add(printer->text, "_");
        return;
    }
    text_add(printer->text, printer->for_test ? "tensor(" : "");
    data_print_contents(printer->text, tensor, SIZE_MAX);
    if (printer->for_test)
        text_printf(printer->text, ", %s)", dtype_name(tensor->dtype));
}

static void add_attr_value(Printer *printer, const Attr *attr, const AttrSpec *spec) {
    switch (attr->reference ? ATTR_UNDEFINED : attr->kind) {
    case ATTR_INT:
        if (spec && spec->holds_dtype && dtype_from_code(attr->i) != DTYPE_UNKNOWN)
            text_add(printer->text, dtype_name(dtype_from_code(attr->i)));
        else
            text_printf(printer->text, "%" PRId64, attr->i);
        break;
    case ATTR_FLOAT:
        text_add_number(printer->text, attr->f, true);
        break;
    case ATTR_STRING:
        text_add_quoted(printer->text, attr->s);
        break;
    case ATTR_INTS:
    case ATTR_FLOATS:
    case ATTR_STRINGS:
        add_list(printer, attr);
        break;
    case ATTR_TENSOR:
        add_tensor_attr(printer, attr->tensor);
        break;
    default:
        text_add(printer->text, "_");
    }
}

static const AttrSpec *spec_of(const Printer *printer, const Node *view, const Attr *attr) {
    const Signature *signature = view->op != OP_NONE ? ops_signature(printer->ops, view->op) : NULL;
    int position = signature ? signature_attr(signature, attr->name) : -1;
    return position >= 0 ? &signature->attrs[position] : NULL;
}

bool printer_omits_attr(const Printer *printer, const Node *view, const Attr *attr) {
    const AttrSpec *spec = spec_of(printer, view, attr);
    return spec && spec->fallback && !attr->reference && attr_equal(attr, spec->fallback);
}

void printer_add_attr(Printer *printer, const Node *view, const Attr *attr) {
    text_add_printable(printer->text, bytes_of(attr->name));
    text_add(printer->text, "=");
    add_attr_value(printer, attr, spec_of(printer, view, attr));
}

static void add_attrs(Printer *printer, const Node *view, const char *separator) {
    for (size_t i = 0; i < view->attr_count; i++) {
        if (printer_omits_attr(printer, view, &view->attrs[i]))
            continue;
        text_add(printer->text, separator);
        separator = ", ";
        printer_add_attr(printer, view, &view->attrs[i]);
    }
}

static void add_input(Printer *printer, const Node *view, size_t index) {
    const Value *input = node_input(view, index);
    if (!input)
        text_add(printer->text, "none");
    else if (printer_inlines(printer, view, index))
        data_print_contents(printer->text, input->constant, SIZE_MAX);
    else
        text_printf(printer->text, "%s%s", input->constant && !printer->for_test ? "const " : "",
                    printer_variable(printer, input));
}

void printer_add_node(Printer *printer, const Node *node) {
    const Node *view = printer_view(printer, node);
    size_t outputs = node->output_count;
    size_t inputs = view->input_count;
    while (outputs > 1 && !node->outputs[outputs - 1])
        outputs--;
    while (inputs > 0 && !node_input(view, inputs - 1))
        inputs--;
    for (size_t i = 0; i < outputs; i++)
        text_printf(printer->text, "%s%s",
                    node->outputs[i] ? printer_variable(printer, node->outputs[i]) : "_",
                    i + 1 < outputs ? ", " : " = ");
    printer_add_operator(printer, view);
    text_add(printer->text, "(");
    for (size_t i = 0; i < inputs; i++) {
        text_add(printer->text, i ? ", " : "");
        add_input(printer, view, i);
    }
    add_attrs(printer, view, inputs ? ", " : "");
    text_add(printer->text, ")");
}

static void add_nested_inputs(Printer *printer, const Node *view, int depth);

static void add_nested(Printer *printer, const Value *value, int depth) {
    Text *text = printer->text;
    if (!value || depth > DEEPEST_NESTING || text->size > LONGEST_NESTING) {
        text_add(text, value ? "_" : "none");
    } else if (value->constant && printer_is_literal(value->constant)) {
        data_print_contents(text, value->constant, SIZE_MAX);
    } else if (value->constant) {
        text_add(text, "const ");
        data_print_type(text, value->constant);
    } else if (!value->producer) {
        text_add_printable(text, bytes_of(value->name ? value->name : "_"));
    } else {
        const Node *view = printer_view(printer, value->producer);
        printer_add_operator(printer, view);
        text_add(text, "(");
        add_nested_inputs(printer, view, depth + 1);
        add_attrs(printer, view, view->input_count ? ", " : "");
        text_add(text, ")");
    }
}

static void add_nested_inputs(Printer *printer, const Node *view, int depth) {
    for (size_t i = 0; i < view->input_count && printer->text->size <= LONGEST_NESTING; i++) {
        text_add(printer->text, i ? ", " : "");
        add_nested(printer, node_input(view, i), depth);
    }
}

void printer_add_nested_inputs(Printer *printer, const Node *node) {
    add_nested_inputs(printer, node, 0);
}
