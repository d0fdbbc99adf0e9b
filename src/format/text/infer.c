#include "src/format/text/infer.h"

#include <errno.h>
#include <string.h>

#include "src/format/json/json_shape.h"

#define TOO_MANY 63
#define USUAL_DIGITS 18
#define LOOSE_DIGITS 6
#define MARKS (CF_HAS_POINT | CF_HAS_COMMA)

static const cf_type string_type = {.kind = CF_STRING};
static const cf_type double_type = {.kind = CF_FLOAT64};
static const cf_type int64_type = {.kind = CF_INT64};

static uint8_t widest_kind(cf_type integer)
{
    return cf_type_is_unsigned(integer) ? CF_UINT64 : CF_INT64;
}

static void note_growth(cf_column *column, const cf_number *number)
{
    cf_type type = column->given;
    cf_i128 value;

    if (cf_number_store(number, type, &value) == 0)
        return;
    column->evidence.traits |= CF_OUTGROWS;
    if (!cf_type_is_integer(type))
        return;
    while (type.kind <= widest_kind(column->given) && cf_number_store(number, type, &value) < 0)
        type.kind++;
    column->evidence.kind = CF_MAX(column->evidence.kind, type.kind);
}

static void note_number(cf_column *column, const cf_number *number)
{
    cf_evidence *evidence = &column->evidence;
    int64_t whole = number->digits ? (int64_t)number->precision - number->scale : 0;
    int places = number->inexact ? TOO_MANY : CF_MAX(0, CF_MIN(number->scale, TOO_MANY));

    /* A whole number that is too long is no fraction, and so no float either. */
    evidence->scales |= 1ULL << (number->point || number->exponent ? places : 0);
    evidence->whole = (uint8_t)CF_MAX(evidence->whole, CF_MIN(whole, TOO_MANY));
    if (column->rule == CF_EXISTING && cf_type_is_number(column->given))
        note_growth(column, number);
}

void cf_infer_note(cf_column *column, const cf_guess *guess)
{
    cf_evidence *evidence = &column->evidence;

    /* A mark that the column has used for decimals is known. */
    if (column->rule == CF_INFERRED && cf_guess_is_loose(guess->traits) &&
        !(evidence->traits & (guess->traits & CF_HAS_POINT ? CF_SURE_POINT : CF_SURE_COMMA))) {
        evidence->loose |= guess->traits & MARKS;
        evidence->traits |= guess->traits & ~(uint32_t)(MARKS | CF_NO_INT64);
        return;
    }
    evidence->traits |= guess->traits;
    if (guess->traits & (CF_IS_CLOCK | CF_IS_STAMP | CF_IS_ZONED))
        evidence->ticks = CF_MAX(evidence->ticks, guess->moment.scale);
    else if ((guess->traits & (CF_IS_NUMBER | CF_IS_NONFINITE)) == CF_IS_NUMBER)
        note_number(column, &guess->number);
}

int cf_infer_merge(cf_evidence *to, const cf_evidence *from)
{
    bool more = (from->scales & ~to->scales) || (from->traits & ~to->traits) ||
                from->whole > to->whole || from->ticks > to->ticks || from->kind > to->kind ||
                (from->loose & ~to->loose);
    cf_type shape = to->shape;

    if (cf_json_shape_merge(&to->shape, from->shape) < 0)
        return -ENOMEM;
    more |= !cf_type_equal(shape, to->shape);
    to->loose |= from->loose;
    to->scales |= from->scales;
    to->traits |= from->traits;
    to->whole = CF_MAX(to->whole, from->whole);
    to->ticks = CF_MAX(to->ticks, from->ticks);
    to->kind = CF_MAX(to->kind, from->kind);
    return more;
}

bool cf_infer_is_settled(const cf_column *column)
{
    if (column->rule != CF_INFERRED)
        return cf_type_width(column->given) == 0;
    return column->evidence.traits & (CF_IS_TEXT | CF_IS_PADDED);
}

uint32_t cf_infer_marks(const cf_column *column)
{
    uint32_t traits = column->evidence.traits;
    bool numeric =
        (traits & (CF_CLASSES | CF_IS_PADDED)) == CF_IS_NUMBER && (traits & MARKS) != MARKS;

    return numeric ? traits & (CF_SURE_POINT | CF_SURE_COMMA) : 0;
}

/* The mark of a column's numbers such as 1,234 that is shown to group thousands, or 0. */
static uint32_t grouping_mark(const cf_evidence *evidence, const cf_locale *locale)
{
    uint32_t sure = evidence->traits & (CF_SURE_POINT | CF_SURE_COMMA);
    /* A writer that gives three places gives them to every number. */
    bool wholes = evidence->scales & 1;

    if (!locale->delimiter || locale->point)
        return 0;
    if (!sure && (wholes || (locale->delimiter == ',' && evidence->loose == CF_HAS_COMMA)))
        sure = locale->marks;
    if (!sure && wholes && locale->delimiter == ',')
        sure = CF_SURE_POINT;
    return evidence->loose & (sure == CF_SURE_POINT   ? CF_HAS_COMMA
                              : sure == CF_SURE_COMMA ? CF_HAS_POINT
                                                      : 0);
}

static void settle_loose(cf_evidence *evidence, uint32_t groups)
{
    if (groups) {
        evidence->traits |= CF_IS_GROUPED | (groups == CF_HAS_COMMA ? CF_HAS_POINT | CF_SURE_POINT
                                                                    : CF_HAS_COMMA | CF_SURE_COMMA);
        evidence->scales |= 1;
    }
    if (evidence->loose & ~groups) {
        evidence->traits |= (evidence->loose & ~groups) | CF_NO_INT64;
        evidence->scales |= 1U << 3;
    }
    if (evidence->loose)
        evidence->whole = CF_MAX(evidence->whole, groups ? LOOSE_DIGITS : LOOSE_DIGITS / 2);
}

static uint8_t most_places(const cf_evidence *evidence)
{
    return (uint8_t)(63 - __builtin_clzll(evidence->scales | 1));
}

static bool find_decimal(unsigned whole, uint8_t scale, cf_type *out)
{
    if (whole + scale > CF_DECIMAL_DIGITS)
        return false;
    *out = cf_type_decimal(whole + scale <= USUAL_DIGITS ? USUAL_DIGITS : CF_DECIMAL_DIGITS, scale);
    return true;
}

/* The exact or the floating type, as preferred, else the other, else `fallback`. */
static cf_type either(const cf_evidence *evidence, bool exact_first, unsigned whole, uint8_t scale,
                      cf_type fallback)
{
    cf_type exact = fallback;
    bool found = !(evidence->traits & CF_IS_NONFINITE) && find_decimal(whole, scale, &exact);

    return (found && exact_first) || (evidence->traits & CF_NO_DOUBLE) ? exact : double_type;
}

static cf_type infer_number(const cf_evidence *evidence)
{
    bool written_out = !(evidence->traits & (CF_HAS_EXPONENT | CF_IS_NONFINITE));
    bool one_scale = (evidence->scales & (evidence->scales - 1)) == 0;

    if (!written_out || evidence->scales != 1)
        return either(evidence, written_out && one_scale, evidence->whole, most_places(evidence),
                      string_type);
    if (!(evidence->traits & CF_NO_INT64))
        return int64_type;
    return evidence->whole <= CF_DECIMAL_DIGITS ? cf_type_decimal(CF_DECIMAL_DIGITS, 0)
                                                : string_type;
}

static cf_type widen_number(const cf_evidence *evidence, cf_type have)
{
    bool finite = !(evidence->traits & CF_IS_NONFINITE);

    if (!(evidence->traits & CF_OUTGROWS) && (finite || cf_type_is_float(have)))
        return have;
    if (cf_type_is_float(have))
        return evidence->traits & CF_NO_DOUBLE ? have : double_type;
    if (cf_type_is_integer(have) && finite && evidence->kind <= widest_kind(have))
        return (cf_type){.kind = evidence->kind};
    if (cf_type_is_integer(have) && !(evidence->traits & CF_NO_INT64))
        return int64_type;
    return either(evidence, !(evidence->traits & CF_HAS_EXPONENT), evidence->whole,
                  CF_MAX(have.scale, most_places(evidence)), have);
}

/* The decimal marks that are not to be trusted. */
static uint32_t doubtful_marks(const cf_column *column, const cf_locale *locale)
{
    uint32_t traits = column->evidence.traits;
    bool sure_comma = traits & CF_SURE_COMMA, sure_point = traits & CF_SURE_POINT;

    if (locale->point)
        return locale->point == ',' ? CF_HAS_POINT : CF_HAS_COMMA;
    /* Between commas, "1,5" is as likely a list, unless the column must hold numbers. */
    if (!locale->delimiter || locale->delimiter == ',')
        return locale->delimiter && (column->rule != CF_INFERRED || (traits & CF_IS_GROUPED)) &&
                       sure_comma && !sure_point
                   ? CF_HAS_POINT
                   : CF_HAS_COMMA;
    if (sure_comma || sure_point)
        return sure_point ? CF_HAS_COMMA : CF_HAS_POINT;
    if (locale->marks == CF_SURE_COMMA || (traits & MARKS) == MARKS)
        return locale->marks == CF_SURE_COMMA ? CF_HAS_POINT : MARKS;
    if (locale->delimiter != ';' || locale->marks)
        return CF_HAS_COMMA;
    if (traits & CF_HAS_COMMA)
        return CF_HAS_POINT;
    /* Between semicolons, 2.500 beside 12 is how a spreadsheet groups whole numbers. */
    return column->rule == CF_INFERRED && (column->evidence.scales & 1) ? MARKS : CF_HAS_COMMA;
}

static cf_date_order order_of(uint32_t traits, cf_date_order given)
{
    uint32_t known = traits & (CF_NOT_DMY | CF_NOT_MDY);

    if (given || !(traits & CF_NEEDS_ORDER))
        return given;
    return known == CF_NOT_MDY ? CF_DATES_DMY : known == CF_NOT_DMY ? CF_DATES_MDY : CF_DATES_AUTO;
}

static cf_type infer_moment(const cf_evidence *evidence, uint8_t kind)
{
    if (evidence->ticks == 9 && (evidence->traits & CF_NO_NANOS))
        return string_type;
    return (cf_type){.kind = kind, .scale = CF_MAX(evidence->ticks, 6)};
}

static cf_type infer_type(const cf_evidence *evidence, uint32_t barred)
{
    uint32_t traits = evidence->traits;

    if (traits & barred)
        return string_type;
    switch (traits & CF_CLASSES) {
    case CF_IS_BOOL:
        return (cf_type){.kind = CF_BOOL};
    case CF_IS_NUMBER:
        return infer_number(evidence);
    case CF_IS_DATE:
        return (cf_type){.kind = CF_DATE};
    case CF_IS_CLOCK:
        return infer_moment(evidence, CF_TIME);
    case CF_IS_STAMP:
    case CF_IS_STAMP | CF_IS_DATE:
        return infer_moment(evidence, CF_TIMESTAMP);
    case CF_IS_ZONED:
        return infer_moment(evidence, CF_TIMESTAMPTZ);
    default:
        return string_type;
    }
}

cf_column_plan cf_infer_plan(const cf_column *seen, const cf_locale *locale)
{
    cf_column settled = *seen;
    const cf_column *column = &settled;
    const cf_evidence *evidence = &settled.evidence;
    uint32_t groups = grouping_mark(evidence, locale);

    settle_loose(&settled.evidence, groups);
    cf_column_plan plan = {column->given,
                           (uint8_t)order_of(evidence->traits, locale->order),
                           locale->order == CF_DATES_MDY,
                           groups,
                           evidence->traits,
                           doubtful_marks(column, locale)};
    if (!locale->delimiter)
        plan.barred |= CF_IS_GROUPED;
    plan.barred |= plan.dots_mdy ? CF_DOTTED_NOT_MDY : CF_DOTTED_NOT_DMY;
    if (plan.order)
        plan.barred |= plan.order == CF_DATES_DMY ? CF_NOT_DMY : CF_NOT_MDY;
    if (column->rule != CF_FORCED)
        plan.barred |= CF_IS_PADDED;
    if (column->rule == CF_INFERRED) {
        plan.barred |= CF_IS_DOUBTFUL | (plan.order ? 0 : CF_NEEDS_ORDER);
        plan.type = cf_type_is_nested(evidence->shape) ? evidence->shape
                                                       : infer_type(evidence, plan.barred);
    } else if (column->rule == CF_EXISTING && cf_type_is_nested(evidence->shape)) {
        plan.type = evidence->shape;
    } else if (column->rule == CF_EXISTING && cf_type_is_number(plan.type)) {
        plan.type = widen_number(evidence, plan.type);
    } else if (column->rule == CF_EXISTING && cf_type_has_clock(plan.type)) {
        plan.type.scale = CF_MAX(plan.type.scale, evidence->ticks);
    }
    return plan;
}
