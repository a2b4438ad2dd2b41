/* The marks of `once` rules. */
#include "rewrite/run.h"

/* Lists of marks share their tails, and so never change. */
typedef struct OnceMark {
    const Run *run;
    const Decl *rule;
    const struct OnceMark *next;
} OnceMark;

bool once_is_marked(const Run *run, const Value *value, const Decl *rule) {
    for (const OnceMark *mark = value->marks; mark; mark = mark->next)
        if (mark->run == run && mark->rule == rule)
            return true;
    return false;
}

void once_mark(Run *run, Value *value, const Decl *rule) {
    if (once_is_marked(run, value, rule))
        return;
    OnceMark *mark = NEW(&run->model->arena, OnceMark);
    *mark = (OnceMark){run, rule, value->marks};
    value->marks = mark;
}

void once_inherit(Run *run, Value *successor, const Value *from) {
    if (!successor->marks)
        successor->marks = from->marks;
    for (const OnceMark *mark = from->marks; mark && successor->marks != from->marks;
         mark = mark->next)
        if (mark->run == run)
            once_mark(run, successor, mark->rule);
}
