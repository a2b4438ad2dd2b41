/* rwc verify: hunts for counterexamples to rules, in several processes. */
#include "tools/verify/verify.h"
#include "tools/coverage.h"

#include <math.h>
#include <string.h>

#include "api/select.h"
#include "cli/messages.h"
#include "cli/packs.h"
#include "os/os.h"
#include "tools/runtime/message.h"

enum { MOST_JOBS = 64, MOST_DEFAULT_JOBS = 8, MOST_EFFORT = 1000000 };

typedef struct Plan {
    Cli *cli;
    const RuleSet *rules;
    SubjectList subjects;
    VerifyOptions options;
    size_t jobs;
    /* Worker N takes subject N and every `jobs`th after it, so reports can be read in order. */
    Process workers[MOST_JOBS];
    size_t started;
    size_t findings[FINDING_BROKEN + 1];
    const char *runtime_name;
} Plan;

typedef struct Worker {
    const Plan *plan;
    Context *context;
    Process *parent;
    const char *runtime_name;
} Worker;

static void send_report(const Worker *worker, Status status, Finding finding, const char *report) {
    Text message = {.context = worker->context};
    message_add_word(&message, status);
    message_add_word(&message, finding);
    message_add_bytes(&message, bytes_of(report));
    message_add_bytes(&message, bytes_of(worker->runtime_name));
    if (!process_send(worker->parent, &message))
        context_fail(worker->context, STATUS_FILE, "the command has ended");
    text_free(&message);
}

static void work(void *data) {
    Worker *worker = data;
    const Plan *plan = worker->plan;
    Runtime *runtime = verify_start_runtime(worker->context, &plan->options);
    Text report = {.context = worker->context};
    for (size_t i = plan->started; i < plan->subjects.count; i += plan->jobs) {
        text_clear(&report);
        Finding finding =
            verify_subject(plan->rules, &plan->subjects.items[i], &plan->options, runtime, &report);
        worker->runtime_name = runtime_name(runtime);
        send_report(worker, STATUS_OK, finding, text_string(&report));
    }
}

static void serve(Context *context, Process *parent, void *plan) {
    Worker worker = {plan, context, parent, ""};
    Status status = context_try(context, work, &worker);
    if (status != STATUS_OK)
        send_report(&worker, status, FINDING_BROKEN, context_message(context));
}

static void stop_workers(void *data) {
    Plan *plan = data;
    for (size_t i = 0; i < plan->started; i++)
        process_stop(&plan->workers[i]);
}

static bool can_fire(const Subject *subject) {
    for (size_t i = 0; i < subject->tests.count; i++)
        if (subject->tests.items[i]->test.model)
            return true;
    return !needs_model_file(subject->decl);
}

static void choose_subjects(Plan *plan) {
    Cli *cli = plan->cli;
    SubjectList all = verify_list_subjects(plan->rules->program);
    StringList globs = cli_values(cli, "only");
    bool *chosen = NEW_ARRAY(&cli->arena, bool, all.count);
    for (size_t i = 0; i < globs.count; i++) {
        Suggestion suggestion = {.word = bytes_of(globs.items[i])};
        bool found = false;
        for (size_t j = 0; j < all.count; j++) {
            const Decl *decl = all.items[j].decl;
            if (name_matches(cli->context, globs.items[i], decl->file->pack->name, decl->name))
                found = chosen[j] = true;
            suggest(&suggestion, decl->name);
        }
        if (!found)
            fail_unknown(cli->context, "rule", &suggestion);
    }
    for (size_t i = 0; i < all.count; i++)
        if (chosen[i] || (globs.count == 0 && can_fire(&all.items[i])))
            ARENA_PUSH(&cli->arena, &plan->subjects, all.items[i]);
    if (plan->subjects.count == 0)
        cli_usage_error(cli, "there are no rules to verify; name an included pack to verify it");
}

static void choose_options(Plan *plan, const rwc_rules *rules) {
    Cli *cli = plan->cli;
    rwc_options chosen = {0};
    for (size_t i = 0; i < cli->arguments.count; i++) {
        OptionItem param = {0};
        if (strcmp(cli->arguments.items[i].flag->name, "set") != 0)
            continue;
        param.key = cli_split(cli, cli->arguments.items[i], &param.text);
        ARENA_PUSH(&cli->arena, &chosen.params, param);
    }
    const RewriteOptions *stage = select_stages(&cli->arena, rules, &chosen);
    double effort = fmin(cli_real(cli, "effort", 1), MOST_EFFORT);
    plan->options = (VerifyOptions){
        .seed = cli_number(cli, "seed", 0, 0),
        .variants = (size_t)(VERIFY_DEFAULT_VARIANTS * effort),
        .seconds = cli_number(cli, "timeout", 1, VERIFY_DEFAULT_SECONDS),
        .optimized = cli_has(cli, "optimized"),
        .if_it_loads = cli_has(cli, "if-it-loads"),
        .settings = stage->settings,
        .setting_count = stage->setting_count,
    };
    size_t processors = os_processor_count();
    processors = processors > MOST_DEFAULT_JOBS ? MOST_DEFAULT_JOBS : processors;
    plan->jobs = cli_number(cli, "jobs", 1, processors);
    plan->jobs = plan->jobs < MOST_JOBS ? plan->jobs : MOST_JOBS;
}

static const char *subject_name(Cli *cli, const Decl *decl) {
    Text name = {.context = cli->context};
    if (decl->kind == DECL_TEST) {
        text_add(&name, "test ");
        text_add_quoted(&name, bytes_of(decl->name));
    } else {
        text_add(&name, decl->name);
    }
    return text_string(&name);
}

static void print_report(Plan *plan, size_t index) {
    Cli *cli = plan->cli;
    const Decl *decl = plan->subjects.items[index].decl;
    const char *name = subject_name(cli, decl);
    bool on_terminal = os_is_terminal(stderr);
    if (on_terminal)
        fprintf(stderr, "[%zu/%zu] %.60s\r", index + 1, plan->subjects.count, name);
    Bytes message;
    bool received = process_receive(&plan->workers[index % plan->jobs], &cli->arena, &message);
    if (on_terminal)
        fputs("\033[K", stderr);
    if (!received)
        context_fail(cli->context, STATUS_FILE, "the process that was verifying %s died", name);
    Status status = (Status)message_take_word(&message);
    Finding finding = (Finding)message_take_word(&message);
    const char *report = message_take_bytes(&message).data;
    if (status != STATUS_OK)
        context_fail(cli->context, status, "%s", report);
    plan->runtime_name = message_take_bytes(&message).data;
    plan->findings[finding]++;
    Text place = {.context = cli->context};
    if (finding != FINDING_HOLDS) {
        span_print(&place, decl->name_span);
        text_add(&place, finding == FINDING_VACUOUS ? ": warning: " : ": error: ");
    }
    if (finding != FINDING_HOLDS || !cli_has(cli, "quiet"))
        printf("%s%s: %s", text_string(&place), name, report);
    fflush(stdout);
}

static Status run(Cli *cli) {
    const rwc_rules *rules = cli_compile(cli, cli->operands, true);
    Plan *plan = NEW(&cli->arena, Plan);
    plan->cli = cli;
    plan->rules = rules->stages.items[0];
    choose_subjects(plan);
    choose_options(plan, rules);
    context_defer(cli->context, stop_workers, plan);
    for (; plan->started < plan->jobs && plan->started < plan->subjects.count; plan->started++)
        plan->workers[plan->started] = process_start(cli->context, serve, plan);
    for (size_t i = 0; i < plan->subjects.count; i++)
        print_report(plan, i);
    for (size_t i = 0; i < plan->started; i++) /* Each hangs up once its own child has ended. */
        process_receive(&plan->workers[i], &cli->arena, &(Bytes){0});

    const size_t *findings = plan->findings;
    printf("%s\n", plan->runtime_name);
    printf("%zu held, %zu refuted, %zu not verified\n", findings[FINDING_HOLDS],
           findings[FINDING_REFUTED], findings[FINDING_VACUOUS] + findings[FINDING_BROKEN]);
    bool failed = findings[FINDING_REFUTED] || findings[FINDING_BROKEN] ||
                  (findings[FINDING_VACUOUS] && cli_has(cli, "strict"));
    return failed ? STATUS_RULES : STATUS_OK;
}

static const Flag flags[] = {
    {"only", 0, "GLOB", "Verifies only these rules, named as NAME or PACK.NAME.", true},
    {"set", 0, "NAME=VALUE", "Sets a param.", true},
    {"effort", 0, "X", "Searches X times as long.", false},
    {"seed", 0, "N", "Searches other variants.", false},
    {"optimized", 0, NULL, "Also runs results with ONNX Runtime's optimizations on.", false},
    {"if-it-loads", 0, NULL, "Passes over results that ONNX Runtime can't load.", false},
    {"timeout", 0, "SECONDS", "Seconds before a run counts as hung. The default is 20.", false},
    {"jobs", 'j', "N", "Verifies N rules at a time. The default is one for each processor.", false},
    {"strict", 0, NULL, "Also fails on a rule that could not be verified.", false},
    {"quiet", 'q', NULL, "Says nothing of the rules that hold.", false},
    {0},
};

const Command verify_command = {
    .name = "verify",
    .usage = "[FLAG]... PACK...",
    .summary = "Hunts for a case where a rule fires and is wrong.",
    .examples = "  rwc verify my_rules.rw\n"
                "  rwc verify --only 'conv_*' --effort 20 default\n",
    .flags = flags,
    .fewest_operands = 1,
    .most_operands = SIZE_MAX,
    .run = run,
};
