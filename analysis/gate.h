/* Applies the rules of --fail-if to a comparison, and gives the verdict that decides the exit status. */
#pragma once

#include "analysis/comparison.h"

/* The overall verdict of a comparison that gate_judge or gate_restore has judged. */
enum gate_verdict {
    GATE_NO_VERDICT, /* there is no rule, and nothing went wrong */
    GATE_PASSED,
    GATE_FAILED,
    GATE_CANNOT_JUDGE,
};

/* A judgement that is marked unfinished and has no rulings. Runs are stored with it until their comparison ends. */
const struct judgement *judgement_planned(struct arena *arena, const struct comparison_request *request, size_t sides);
/* Sets comparison->judgement. Each rule is applied to each side but the first, or to the only side. */
void gate_judge(struct comparison *comparison);
/* Compares stored runs again. Rules and rulings that were stored with the runs are reused, not judged anew. */
struct comparison gate_restore(struct arena *arena, side_list sides, bool with_setup);
/* The verdict of the stored rulings, without computing any statistics; GATE_NO_VERDICT if none are stored. */
enum gate_verdict gate_stored_verdict(side_list sides);
/* Why the command that made these stored runs did not finish; NULL if it finished, or that is not known. */
const char *gate_why_cut_short(report_list runs);
/* These two are for a comparison that has been judged or restored. */
enum gate_verdict gate_verdict(const struct comparison *comparison);
/* The first of the worst rulings; NULL if there are no rules. */
const struct ruling *gate_worst_ruling(const struct comparison *comparison);

/* A comparison is judged at most this many times, with twice as many rounds each time. */
enum { GATE_MOST_INTERIM_TESTS = 5 };
/* Whether a comparison that has been judged `tests_done` times should go on with more rounds. */
bool gate_wants_more_rounds(const struct comparison *comparison, unsigned tests_done);
