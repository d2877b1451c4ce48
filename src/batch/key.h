/*
 * key.h
 *	  Keys of joins and groups: from key columns to sort words, and equality.
 *
 * A row's word is a 64-bit hash of all its key columns.  Rows are partitioned
 * and sorted by word, which needs no collation and spreads any keys evenly.
 * If the keys are integers that fit in 64 bits together, the hash is a
 * bijection: the keys are "exact", and need not be stored or compared.
 *
 * Other keys are stored, but seldom compared either.  Each has a share of the
 * word's bits.  Where every value of a row fits in its share, as NULL, small
 * integers and short strings do, the word is again one to one.  Its last bit
 * tells whether that is so.
 */
#ifndef SKEWJOIN_KEY_H
#define SKEWJOIN_KEY_H

#include "fmgr.h"

#include "batch/row.h"

/* 2^64 times the fractions of the golden and silver ratios, which spread integers most evenly. */
#define GOLDEN UINT64CONST(0x9E3779B97F4A7C15)
#define SILVER UINT64CONST(0x6A09E667F3BCC909)

/* Unless the keys are exact, this bit is set in a word that several keys may have. */
#define WORD_AMBIGUOUS UINT64CONST(1)

/* The held side is read first and kept; the streamed side passes by it. */
typedef enum Side
{
	HELD,
	STREAMED
} Side;

#define NUM_SIDES 2

typedef enum KeyKind
{
	KEY_INTEGER, /* by value, equal when the integers are */
	KEY_FIXED,	 /* fixed length, equal when the bytes are */
	KEY_BYTES,	 /* varlena, equal when the bytes are */
	KEY_PADDED,	 /* the same, ignoring trailing spaces */
	KEY_NUMERIC, /* equal when the digits, sign and weight are */
	KEY_GENERIC	 /* through the operator's own functions */
} KeyKind;

typedef struct Key
{
	int column[NUM_SIDES];
	Oid opno;
	Oid collation;
	Node *call;		  /* optional; tells a polymorphic function its types */
	Side left;		  /* the side that gives the operator's left argument */
	bool nulls_match; /* as in GROUP BY and IS NOT DISTINCT FROM */

	/* Set by keys_init(), or by the caller if there is no operator. */
	KeyKind kind;
	int bits; /* KEY_INTEGER: of the wider side */
	FunctionCallInfo hash[NUM_SIDES];
	FunctionCallInfo equal;

	/* Set by keys_init() unless the keys are exact: the key's share of a word. */
	int share;
	int shift;
} Key;

typedef struct Keys
{
	int nkeys;
	Key *keys;
	bool exact;
	MemoryContext scratch; /* for detoasting and function calls */
} Keys;

extern void keys_init(Keys *keys, Key *array, int nkeys, MemoryContext scratch);
extern void keys_hash_rows(const Keys *keys, Side side, const Batch *batch, Selection rows,
						   uint64 *words);
extern void keys_hash(const Keys *keys, Side side, const Batch *batch, uint64 *words,
					  Selection *keyed, Selection *null_keyed);
extern void keys_restore(const Keys *keys, Side side, Batch *batch);
extern bool keys_equal(const Keys *keys, const Batch *streamed, int row,
					   const RowLayout *held_layout, const char *held);
extern bool keys_compare_pairs(const Keys *keys, const Batch *streamed, const RowIndex *rows,
							   const RowLayout *held_layout, char *const *held, int npairs,
							   bool *equal);

/* A Datum's bits beyond its type's length depend on where it came from. */
static inline int64
integer_value(Datum value, int length)
{
	int spare = 64 - BITS_PER_BYTE * length;

	return (int64) ((uint64) value << spare) >> spare;
}

/* Do all rows with this word have equal keys? */
static inline bool
keys_word_decides(const Keys *keys, uint64 word)
{
	return keys->exact || !(word & WORD_AMBIGUOUS);
}

/* The inverse of GOLDEN, modulo 2^64. */
#define GOLDEN_INVERSE UINT64CONST(0xF1DE83E19937733D)

/* The integer that an exact word was made from: the only key, or all of them side by side. */
static inline uint64
exact_word_value(uint64 word)
{
	return (word ^ word >> 32) * GOLDEN_INVERSE;
}

/* The "bits" bits of a word that follow its first "skip". */
static inline uint64
word_bits(uint64 word, int skip, int bits)
{
	return ((word << skip) >> 1) >> (63 - bits);
}

#endif /* SKEWJOIN_KEY_H */
