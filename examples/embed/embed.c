/* Rewrites a model with the `default` pack and one of your own. */
#include <stdio.h>

#include <rwc/rwc.h>

int main(int argc, char **argv) {
    if (argc != 4) {
        fputs("usage: embed PACK IN.onnx OUT.onnx\n", stderr);
        return RWC_ERROR_USAGE;
    }
    rwc_sources *sources = rwc_sources_new();
    rwc_sources_add(sources, "default");
    rwc_sources_add(sources, argv[1]);

    /* Each step runs only if the one before it succeeded. */
    rwc_error *error = NULL;
    rwc_rules *rules = rwc_compile(sources, &error);
    rwc_model *model = rules ? rwc_model_read_file(argv[2], &error) : NULL;
    rwc_report *report = model ? rwc_apply(rules, model, NULL, &error) : NULL;

    rwc_status status = RWC_OK;
    if (report && rwc_model_write_file(model, argv[3], NULL, &error)) {
        const rwc_rule_info *rule;
        for (size_t i = 0; (rule = rwc_report_rule(report, i)); i++)
            if (rule->fired > 0)
                printf("%s.%s: %zu\n", rule->pack, rule->name, rule->fired);
    } else {
        fprintf(stderr, "%s\n", rwc_error_message(error));
        status = rwc_error_status(error);
    }

    rwc_error_free(error);
    rwc_report_free(report);
    rwc_model_free(model);
    rwc_rules_free(rules);
    rwc_sources_free(sources);
    return (int)status;
}
