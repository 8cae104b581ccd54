/* Completion for bash. The tables become three functions that look things up, and a fixed part walks
 * the command line. It needs nothing from the bash-completion package, which many clusters lack. */
#include <string.h>

#include "cli/help.h"
#include "cli/manual/manual.h"

static const char walker[] =
    "_heatfarm() {\n"
    "    local current=${COMP_WORDS[COMP_CWORD]} command='' flag='' operands=0 word offer\n"
    "    for word in \"${COMP_WORDS[@]:1:COMP_CWORD-1}\"; do\n"
    "        if [ -z \"$command\" ]; then\n"
    "            command=$word\n"
    "        elif [ -n \"$flag\" ]; then\n"
    "            [ \"$word\" = = ] || flag='' # bash splits --flag=value into three words\n"
    "        elif [ \"$command $word\" = 'script --' ]; then\n"
    "            command='' operands=-1\n"
    "        elif [[ $word != -* ]]; then\n"
    "            operands=$((operands + 1))\n"
    "        elif _heatfarm_values \"$command\" \"$word\" >/dev/null; then\n"
    "            flag=$word\n"
    "        fi\n"
    "    done\n"
    "    if [ -n \"$flag\" ]; then\n"
    "        offer=$(_heatfarm_values \"$command\" \"$flag\")\n"
    "        current=${current#=}\n"
    "    elif [ -z \"$command\" ] && [ \"$operands\" -lt 0 ]; then\n"
    "        offer='run scale'\n"
    "    elif [[ $current == -* ]]; then\n"
    "        offer=$(_heatfarm_options \"$command\")\n"
    "    elif [ \"$operands\" -eq 0 ]; then\n"
    "        offer=$(_heatfarm_first \"$command\")\n"
    "    else\n"
    "        offer=PATH\n"
    "    fi\n"
    "    COMPREPLY=()\n"
    "    if [ \"$offer\" = PATH ]; then\n"
    "        compopt -o default 2>/dev/null # bash's own completion of file names\n"
    "    else\n"
    "        mapfile -t COMPREPLY < <(compgen -W \"$offer\" -- \"$current\")\n"
    "    fi\n"
    "}\n"
    "\n"
    "complete -F _heatfarm heatfarm\n";

static void print_words(const char *const *words, FILE *out) {
    for (; *words; words++)
        fprintf(out, " %s", *words);
}

typedef void OptionPrinter(const Command *command, const Option *option, FILE *out);

static void for_each_option(const Command *command, OptionPrinter *print, FILE *out) {
    for (const OptionGroup *group = command->groups; group < command->groups + GROUP_LIMIT; group++)
        for (const Option *option = group->options; option && option->name; option++)
            if (help_shows(command, option))
                print(command, option, out);
}

static void print_flag(const Command *command, const Option *option, FILE *out) {
    (void)command;
    fprintf(out, " --%s", option->name);
}

static bool names_path(const char *value) {
    static const char *const signs[] = {"FILE", "DIR", "STUDY", ".h5"};
    for (size_t k = 0; k < COUNT_OF(signs); k++)
        if (strstr(value, signs[k]))
            return true;
    return false;
}

static void print_values(const Command *command, const Option *option, FILE *out) {
    if (option->parse == option_switch)
        return;
    fprintf(out, "    '%s --%s'", command->name, option->name);
    if (option->letter)
        fprintf(out, " | '%s -%c'", command->name, option->letter);
    fputs(") echo", out);
    if (option->choices)
        print_words(option->choices, out);
    else if (names_path(option->value))
        fputs(" PATH", out);
    fputs(" ;;\n", out);
}

static void print_first_operands(const Command *const *commands, FILE *out) {
    fputs("# What may come first after command $1.\n_heatfarm_first() {\n    case $1 in\n    '' | help) echo",
          out);
    for (int k = 0; commands[k]; k++)
        fprintf(out, " %s", commands[k]->name);
    fputs(" ;;\n", out);
    for (int k = 0; commands[k]; k++) {
        const Command *command = commands[k];
        fprintf(out, "    %s) echo", command->name);
        if (command->first_operand)
            print_words(command->first_operand, out);
        else if (command->most_operands > 0)
            fputs(" PATH", out);
        fputs(" ;;\n", out);
    }
    fputs("    esac\n}\n\n", out);
}

void manual_completion(const Command *const *commands, FILE *out) {
    fputs("# Completion of heatfarm's command line, printed by 'heatfarm manual bash'.\n"
          "# shellcheck shell=bash\n\n",
          out);
    print_first_operands(commands, out);

    fputs("_heatfarm_options() {\n    case $1 in\n    '') echo --help --version ;;\n", out);
    for (int k = 0; commands[k]; k++) {
        fprintf(out, "    %s) echo --help", commands[k]->name);
        for_each_option(commands[k], print_flag, out);
        fputs(" ;;\n", out);
    }
    fputs("    esac\n}\n\n", out);

    fputs("# The values of command $1's option $2. Fails if it takes none.\n"
          "_heatfarm_values() {\n    case \"$1 $2\" in\n",
          out);
    for (int k = 0; commands[k]; k++)
        for_each_option(commands[k], print_values, out);
    fprintf(out, "    *) return 1 ;;\n    esac\n}\n\n%s", walker);
}
