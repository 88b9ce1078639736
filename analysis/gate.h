/* Judges a comparison by its rules. */
#pragma once

#include "analysis/comparison.h"

enum gate_verdict {
    GATE_NO_VERDICT, /* there is no rule, and nothing went wrong */
    GATE_PASSED,
    GATE_FAILED,
    GATE_CANNOT_JUDGE,
};

/* What the runs of a comparison are stored with until it has its rulings. */
const struct judgement *judgement_planned(struct arena *arena, const struct comparison_request *request, size_t sides);
/* Sets comparison->judgement, with a ruling for each rule and each side but the first; or for the only side. */
void gate_judge(struct comparison *comparison);
/* The comparison of stored runs, with the rules and rulings that they were stored with, if any. */
struct comparison gate_restore(struct arena *arena, side_list sides, bool with_setup);
/* The verdict that gate_restore would give from stored rulings, without the statistics. */
enum gate_verdict gate_stored_verdict(side_list sides);
/* Why the command that made these stored runs did not do all its work; NULL if it did, or that is not known. */
const char *gate_why_cut_short(report_list runs);
/* These two are for a comparison that has been judged or restored. */
enum gate_verdict gate_verdict(const struct comparison *comparison);
/* The first of the worst rulings; NULL if there are no rules. */
const struct ruling *gate_worst_ruling(const struct comparison *comparison);

/* A comparison may be judged so many times, with twice the rounds each time. */
enum { GATE_MOST_LOOKS = 5 };
bool gate_wants_more_rounds(const struct comparison *comparison, unsigned looks_done);
