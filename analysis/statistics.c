#include "analysis/statistics.h"

#include "base/text.h"

#include <math.h>

/* With more degrees of freedom, t hardly changes. */
enum { MOST_FREEDOM = 1000 };
/* Smaller samples would have too few values left. */
enum { FEWEST_TO_TRIM = 8, FEWEST_TO_TRIM_DEEPLY = 40, FEWEST_FOR_OUTLIERS = 5 };

/* A normal variable stays below this four times in five. */
#define Z_FOUR_IN_FIVE 0.8416
/* The standard deviation of a normal variable, in its median absolute deviations. */
#define DEVIATIONS_PER_MAD 1.4826
#define OUTLIER_DEVIATIONS 3.5
#define LEAST_OUTLIER_SHARE 0.05

/* P(|T| < t), where t is sqrt(freedom) * tan(angle). For a whole number of degrees it is a finite series. */
static double student_within(size_t freedom, double angle)
{
    bool is_odd = freedom % 2;
    double term = is_odd ? cos(angle) : 1, sum = 0;

    for (size_t power = is_odd; power + 2 <= freedom; power += 2) {
        sum += term;
        term *= cos(angle) * cos(angle) * (double)(power + 1) / (double)(power + 2);
    }
    return is_odd ? (angle + sin(angle) * sum) / M_PI_2 : sin(angle) * sum;
}

double student_t(size_t freedom, double risk)
{
    double low = 0, high = M_PI_2;

    freedom = MIN(freedom, MOST_FREEDOM);
    for (int step = 0; step < 50; step++) {
        double angle = (low + high) / 2;

        if (student_within(freedom, angle) < 1 - risk)
            low = angle;
        else
            high = angle;
    }
    return sqrt((double)freedom) * tan(high);
}

static int compare_values(const void *a, const void *b)
{
    return ORDER(*(const double *)a, *(const double *)b);
}

double *values_sorted(struct arena *arena, const double *values, size_t count)
{
    double *sorted = arena_copy(arena, values, count, sizeof *values);

    qsort(sorted, count, sizeof *sorted, compare_values);
    return sorted;
}

double median_of(const double *values, size_t count)
{
    SCOPED_ARENA(scratch);
    const double *sorted = values_sorted(&scratch, values, count);

    return count ? (sorted[(count - 1) / 2] + sorted[count / 2]) / 2 : NAN;
}

/* A shared CPU may run at half or twice its speed in half of the rounds, so many values are trimmed. */
size_t trimmed_count(size_t count)
{
    if (count < FEWEST_TO_TRIM)
        return 0;
    return count < FEWEST_TO_TRIM_DEEPLY ? count / 5 : count * 2 / 5;
}

static double mean_of(const double *values, size_t count)
{
    double sum = 0;

    for (size_t i = 0; i < count; i++)
        sum += values[i];
    return sum / (double)count;
}

static double sum_of_squares(const double *values, size_t count)
{
    double mean = mean_of(values, count), squares = 0;

    for (size_t i = 0; i < count; i++)
        squares += (values[i] - mean) * (values[i] - mean);
    return squares;
}

struct moments moments_of(const double *values, size_t count)
{
    return (struct moments){mean_of(values, count),
                            count > 1 ? sum_of_squares(values, count) / (double)(count - 1) : NAN, count};
}

static double margin_of(struct estimate estimate, size_t freedom)
{
    return student_t(freedom, estimate.risk) * hypot(estimate.error, estimate.drift) + estimate.bias;
}

/* Sets the error and the margin of a mean of `kept` values, from the spread of all of the estimate's `values`. */
static struct estimate with_interval(struct estimate estimate, const double *values, size_t kept, size_t freedom,
                                     double step)
{
    if (estimate.count < 2)
        return estimate;
    estimate.error =
        fmax(sqrt(sum_of_squares(values, estimate.count) / (double)(kept - 1)), step / 2) / sqrt((double)kept);
    estimate.margin = margin_of(estimate, freedom);
    return estimate;
}

struct estimate estimate_mean(const double *values, size_t count, double step, double risk)
{
    struct estimate estimate = {mean_of(values, count), NAN, NAN, risk, .count = count};

    return with_interval(estimate, values, count, count - 1, step);
}

/* For the interval, each value that is set aside counts as the nearest value that is kept. */
struct estimate estimate_trimmed(const double *values, size_t count, double step, double risk)
{
    SCOPED_ARENA(scratch);
    double *sorted = values_sorted(&scratch, values, count);
    size_t aside = trimmed_count(count), kept = count - 2 * aside;
    struct estimate estimate = {mean_of(sorted + aside, kept), NAN, NAN, risk, .count = count};

    for (size_t i = 0; i < aside; i++) {
        sorted[i] = sorted[aside];
        sorted[count - 1 - i] = sorted[count - 1 - aside];
    }
    /* With only a fifth kept, Tukey and McLaughlin's degrees of freedom are too many. Two thirds give the stated risk.
     */
    return with_interval(estimate, sorted, kept, count < FEWEST_TO_TRIM_DEEPLY ? kept - 1 : kept * 2 / 3, step);
}

/* The Welch-Satterthwaite degrees of freedom, rounded down. `of_a` and `of_b` are the variances of the two means. */
static size_t welch_freedom(double of_a, size_t a, double of_b, size_t b)
{
    double share = of_a / (of_a + of_b);

    if (MIN(a, b) == 1 || !isfinite(share))
        return MAX(a, b) - 1;
    return (size_t)(1 / (share * share / (double)(a - 1) + (1 - share) * (1 - share) / (double)(b - 1)) + 1e-9);
}

struct estimate estimate_welch(struct moments a, struct moments b, struct welch_request request)
{
    struct estimate estimate = {b.mean - a.mean, NAN, NAN, request.risk, MIN(a.count, b.count), .bias = request.bias};
    /* The difference of two single values then varies as in estimate_mean. */
    double least_variance = request.step * request.step / 8;

    if (MAX(a.count, b.count) < 2)
        return estimate;

    double variance_a = (a.count > 1 ? a : b).variance, variance_b = (b.count > 1 ? b : a).variance;
    double of_a = fmax(variance_a, least_variance) / (double)a.count;
    double of_b = fmax(variance_b, least_variance) / (double)b.count;
    estimate.error = sqrt(of_a + of_b);
    estimate.drift = request.may_drift ? sqrt((variance_a + variance_b) / 2) : 0;
    estimate.margin = margin_of(estimate, welch_freedom(of_a, a.count, of_b, b.count));
    return estimate;
}

size_t estimate_count_to_exclude(struct estimate estimate, double value)
{
    struct estimate larger = estimate;

    for (size_t count = estimate.count + 1; count <= MOST_VALUES_NEEDED && !isnan(estimate.margin);
         count += 1 + count / 10) {
        larger.error = estimate.error * sqrt((double)estimate.count / (double)count);
        if (margin_of(larger, count - 1) + Z_FOUR_IN_FIVE * larger.error <= fabs(estimate.centre - value))
            return count;
    }
    return 0;
}

size_t outliers_find(const double *values, size_t count, double step, bool *is_outlier)
{
    SCOPED_ARENA(scratch);
    double median = median_of(values, count), *distances = NEW(&scratch, double, count);
    size_t found = 0;

    for (size_t i = 0; i < count; i++)
        distances[i] = fabs(values[i] - median);

    double deviation = fmax(DEVIATIONS_PER_MAD * median_of(distances, count), step);
    double farthest = fmax(OUTLIER_DEVIATIONS * deviation, LEAST_OUTLIER_SHARE * fabs(median));
    for (size_t i = 0; i < count; i++) {
        is_outlier[i] = count >= FEWEST_FOR_OUTLIERS && distances[i] > farthest;
        found += is_outlier[i];
    }
    return found;
}

void round_order(uint64_t seed, size_t round, size_t sides, size_t *order)
{
    SCOPED_ARENA(scratch);
    const uint64_t block[] = {seed, round / sides};
    uint64_t hash = hash_bytes(HASH_SEED, block, sizeof block);
    unsigned short state[] = {(unsigned short)(hash >> 16), (unsigned short)(hash >> 32), (unsigned short)(hash >> 48)};
    size_t *shuffled = NEW(&scratch, size_t, sides);

    for (size_t i = 0; i < sides; i++) {
        size_t other = (size_t)(erand48(state) * (double)(i + 1));

        shuffled[i] = shuffled[other];
        shuffled[other] = i;
    }
    for (size_t position = 0; position < sides; position++)
        order[position] = shuffled[(position + round) % sides];
}
