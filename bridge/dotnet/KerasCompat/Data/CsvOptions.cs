using System.Runtime.CompilerServices;

namespace KerasCompat;

/// <summary>How to read a CSV file. What is left out is found from the file.</summary>
public sealed record CsvOptions
{
    /// <summary>The features, in this order. Left out, every column but the label.</summary>
    public Columns? Features { get; init; }

    /// <summary>Columns to leave out, such as an ID.</summary>
    public Columns? Ignore { get; init; }

    /// <summary>Columns to keep as text though they look like numbers, such as postal codes.</summary>
    public Columns? Text { get; init; }

    /// <summary>What to do about a missing value. Left out, it is an error.</summary>
    public Missing? Missing { get; init; }

    /// <summary>The label's classes, in order: give the training file's when reading a test file.</summary>
    public IReadOnlyList<string>? ClassNames { get; init; }

    /// <summary>A name for each column, in place of the header's.</summary>
    public IReadOnlyList<string>? ColumnNames { get; init; }

    /// <summary>Whether the first row holds names.</summary>
    public bool? Header { get; init; }

    /// <summary>What separates the cells. A space stands for any run of them, as between aligned columns.</summary>
    public char? Delimiter { get; init; }

    /// <summary>The decimal mark: a point or a comma.</summary>
    public char? DecimalMark { get; init; }

    /// <summary>The number of lines above the table.</summary>
    public int? SkipLines { get; init; }

    /// <summary>The encoding, such as "cp1252", of a file that is not UTF-8 and has no byte-order mark.</summary>
    public string? Encoding { get; init; }

    /// <summary>False makes quotation marks ordinary text.</summary>
    public bool? Quotes { get; init; }

    /// <summary>The number of lines below the table, not counting empty ones.</summary>
    public int? SkipFooter { get; init; }

    /// <summary>Columns to read as dates, with or without a time of day. One with an offset becomes UTC.</summary>
    public Columns? Dates { get; init; }

    /// <summary>Whether 01/02/2024 is in February. Left out, the other dates must show it.</summary>
    public bool? DayFirst { get; init; }

    internal (string, object?)[] Send() =>
    [
        ("features", Features?.Send()),
        ("ignore", Ignore?.Send()),
        ("text", Text?.Send()),
        ("missing", Missing),
        ("class_names", ClassNames),
        ("column_names", ColumnNames),
        ("header", Header),
        ("delimiter", Delimiter?.ToString()),
        ("decimal_mark", DecimalMark?.ToString()),
        ("skip_lines", SkipLines),
        ("encoding", Encoding),
        ("quotes", Quotes),
        ("skip_footer", SkipFooter),
        ("dates", Dates?.Send()),
        ("day_first", DayFirst),
    ];
}

/// <summary>What to do about the missing values of a CSV file.</summary>
public sealed class Missing : IArgument
{
    private readonly object value;

    private Missing(object value) => this.value = value;

    /// <summary>Leaves out each row that lacks a feature or its label.</summary>
    public static Missing Drop { get; } = new("drop");

    /// <summary>Keeps the gaps of features, for <see cref="Table.Encode"/> to fill and flag. A missing label is still an error.</summary>
    public static Missing Keep { get; } = new("keep");

    object? IArgument.Value => value;

    /// <summary>Puts this number, which may be NaN, in a numeric feature, and keeps the gaps of text and dates. A missing label is still an error.</summary>
    /// <param name="value">The number.</param>
    /// <returns>A value for <see cref="CsvOptions.Missing"/>.</returns>
    public static Missing Fill(double value) => new(value);
}

/// <summary>One column or several, by name or position: <c>"price"</c>, <c>0</c>, <c>^1</c> or <c>["age", 3]</c>.</summary>
[CollectionBuilder(typeof(Columns), nameof(Create))]
public sealed class Columns : OneOrMany<Columns>
{
    private Columns(object value)
        : base(value)
    {
    }

    /// <summary>A name, in any letter case.</summary>
    /// <param name="name">The column's name.</param>
    /// <returns>One column.</returns>
    /// <exception cref="ArgumentNullException">The name is null.</exception>
    public static implicit operator Columns(string name) => new(Arguments.Required(name));

    /// <summary>A position, from 0.</summary>
    /// <param name="position">The column's position.</param>
    /// <returns>One column.</returns>
    public static implicit operator Columns(int position) => new(position);

    /// <summary>A position, which may be from the end.</summary>
    /// <param name="position">The column's position.</param>
    /// <returns>One column.</returns>
    /// <exception cref="ArgumentException">It is <c>^0</c>, which is past the end.</exception>
    public static implicit operator Columns(Index position) =>
        position.Equals(^0) ? throw new ArgumentException("The last column is ^1.", nameof(position)) : new(position.GetOffset(0));

    /// <summary>Several names.</summary>
    /// <param name="names">The columns' names.</param>
    /// <returns>Those columns, in that order.</returns>
    public static implicit operator Columns(string[] names) => [.. names];

    /// <summary>Several columns.</summary>
    /// <param name="columns">Names and positions.</param>
    /// <returns>Those columns, in that order.</returns>
    public static Columns Create(ReadOnlySpan<Columns> columns) => new(columns.ToArray());

    internal Made Send() => new("data.columns", this);
}
