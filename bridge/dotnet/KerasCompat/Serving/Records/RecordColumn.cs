using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;
using System.Text.RegularExpressions;

namespace KerasCompat;

/// <summary>An input that takes one value of each record. It must agree with <c>encoding/columns.py</c>, which does this for a table.</summary>
/// <param name="Spec">The input.</param>
/// <param name="Name">The column's name in the training table.</param>
/// <param name="Kind">How the value is fed, or null for an input that <see cref="Table.Encode"/> did not make.</param>
internal sealed partial record RecordColumn(TensorSpec Spec, string Name, string? Kind)
{
    private static readonly CultureInfo Invariant = CultureInfo.InvariantCulture;

    private string Wanted => Kind switch
    {
        "date" => "a date, which as text is like 2024-01-31T17:45:00",
        "time" => "a time of day, which as text is like 17:45:00",
        "text" => "text or an enum's name",
        _ when Spec.DType == DType.String => "text or a whole number",
        _ => Spec.DType.IsFloating ? "a finite number" : $"a whole number of type {Spec.DType}",
    };

    public static bool IsValue(object value) =>
        value is Enum or JsonValue or JsonArray or JsonElement { ValueKind: not JsonValueKind.Object }
        || (value is IConvertible or IFormattable && value.GetType().Assembly == typeof(int).Assembly);

    /// <summary>Its name among <paramref name="names"/>. Case and punctuation matter only where they tell two apart.</summary>
    public string Find(ICollection<string> names, RecordColumn[] all, string owner)
    {
        if (names.Contains(Name) || names.Contains(Spec.Name))
        {
            return names.Contains(Name) ? Name : Spec.Name;
        }

        string plain = Plain(Name);
        string[] loose = [.. names.Where(name => Plain(name) == plain && !Array.Exists(all, other => other.Name == name))];
        return loose is [string only] ? only : throw new ArgumentException(loose is []
            ? $"{owner} has no \"{Name}\". The model takes {string.Join(", ", all.Select(column => column.Name))}; a gap is null."
            : $"{owner} has {string.Join(" and ", loose.Take(2).Select(Quoted))}, and each could be \"{Name}\".");
    }

    public NDArray ToArray(IReadOnlyList<object?> values)
    {
        int width = Kind switch { "date" or "time" => 3, "precise" => 2, _ => 1 };
        int[] shape = Spec.Shape?.Rank == 1 ? [values.Count] : [values.Count, width];
        NDArray array = NDArray.Zeros(shape, Spec.DType == DType.String ? DType.String : Spec.DType.IsFloating ? DType.Float64 : DType.Int64);
        for (int row = 0; row < values.Count; row++)
        {
            object? value = Unwrapped(values[row]);
            bool fits = array.Storage switch
            {
                string[] texts => (texts[row] = AsText(value)!) is not null,
                double[] numbers when width == 3 => WriteMoment(value, numbers.AsSpan(row * width, width)),
                double[] numbers => WriteNumber(value, numbers.AsSpan(row * width, width)),
                _ => WriteWhole(value, out ((long[])array.Storage)[row]),
            };
            if (!fits)
            {
                throw new ArgumentException($"In record {row}, \"{Name}\" must be {Wanted}, but it is {Shown(value)}.");
            }
        }

        return array.DType == Spec.DType ? array : array.Cast(Spec.DType);
    }

    [GeneratedRegex(@"^[0-9]{4}-[0-9]{2}-[0-9]{2}([T ][0-9]{2}:[0-9]{2}(:[0-9]{2}(\.[0-9]+)?)?(Z|[-+][0-9]{2}(:?[0-9]{2})?)?)?\z")]
    private static partial Regex IsoDate();

    private static string Plain(string name) => string.Concat(name.Where(char.IsLetterOrDigit)).ToLowerInvariant();

    private static string Quoted(string text) => $"\"{(text.Length > 60 ? text[..60] : text)}\"";

    private static string Shown(object? value) => value switch
    {
        null => "null",
        string text => Quoted(text),
        JsonElement json => $"a JSON {json.ValueKind}",
        IFormattable known => $"the {value.GetType().Name} {known.ToString(null, Invariant)}",
        _ => $"a {value.GetType().Name}",
    };

    /// <summary>JSON's values as .NET's, and null for every kind of gap.</summary>
    private static object? Unwrapped(object? value) => value switch
    {
        DBNull or "" or double.NaN or float.NaN => null,
        JsonNode node => Unwrapped(JsonElement.Parse(node.ToJsonString())),
        JsonElement { ValueKind: JsonValueKind.Null } => null,
        JsonElement { ValueKind: JsonValueKind.True or JsonValueKind.False } json => json.GetBoolean(),
        JsonElement { ValueKind: JsonValueKind.Number } json => json.TryGetInt64(out long whole) ? whole : (object)json.GetDouble(),
        JsonElement { ValueKind: JsonValueKind.String } json => Unwrapped(RecordInputs.Decoded(json.GetString)),
        JsonElement { ValueKind: JsonValueKind.Array } json when json.GetArrayLength() == 1 => Unwrapped(json[0]),
        _ => value,
    };

    /// <summary>Null if it is no number. Text is none, since "1,234" means two things.</summary>
    private static double? AsNumber(object? value) => value switch
    {
        null or "NaN" => double.NaN,
        Half number => (double)number,
        TimeSpan span => span.TotalSeconds,
        TimeOnly time => time.ToTimeSpan().TotalSeconds,
        string text when text.Contains(':', StringComparison.Ordinal) && TimeSpan.TryParseExact(text, "c", Invariant, out TimeSpan span) => span.TotalSeconds,
        IConvertible number when number.GetTypeCode() is TypeCode.Boolean or (>= TypeCode.SByte and <= TypeCode.Decimal) => number.ToDouble(Invariant),
        _ => null,
    };

    /// <summary>Exactly, where a double would round it.</summary>
    private static Int128? AsWhole(object? value) => value switch
    {
        IConvertible number when number.GetTypeCode() is >= TypeCode.SByte and <= TypeCode.UInt64 => (Int128)number.ToDecimal(Invariant),
        _ => value is not string && AsNumber(value) is double number && double.IsInteger(number) ? (Int128)number : null,
    };

    private static bool WriteNumber(object? value, Span<double> parts)
    {
        if (AsNumber(value) is not double number || Math.Abs(number) > float.MaxValue)
        {
            return false;
        }

        parts[^1] = number - (float)number; // what float32 loses, if the input has room for it
        parts[0] = number;
        return true;
    }

    private bool WriteWhole(object? value, out long whole)
    {
        Int128? number = AsWhole(value);
        whole = (long)number.GetValueOrDefault();
        return number == whole && NDArray.Scalar(whole).Cast(Spec.DType).Cast(DType.Int64).Item<long>() == whole;
    }

    /// <summary>Null if it does not fit. A number for a name would silently be a category that the model never saw.</summary>
    private string? AsText(object? value) => value switch
    {
        null => "",
        string text => text,
        char or Guid => value.ToString(),
        Enum when Kind != "code" => value.ToString(),
        _ => Kind == "text" ? null : AsWhole(value)?.ToString(Invariant),
    };

    /// <summary>The day, the second of that day, and the fraction of that second.</summary>
    private bool WriteMoment(object? value, Span<double> parts)
    {
        if (AsMoment(value) is not long moment)
        {
            parts.Fill(double.NaN);
            return value is null;
        }

        (long days, long rest) = Math.DivRem(moment, TimeSpan.MicrosecondsPerDay);
        (days, rest) = rest < 0 ? (days - 1, rest + TimeSpan.MicrosecondsPerDay) : (days, rest);
        (long seconds, long fraction) = Math.DivRem(rest, TimeSpan.MicrosecondsPerSecond);
        (parts[0], parts[1], parts[2]) = (days, seconds, fraction / 1e6);
        return true;
    }

    private long? AsMoment(object? value) => (Kind, value) switch
    {
        ("date", DateTime date) => Moments.Of(date),
        ("date", DateTimeOffset date) => Moments.Of(date),
        ("date", DateOnly date) => Moments.Of(date),
        ("date", string text) when IsoDate().IsMatch(text) && DateTimeOffset.TryParse(text, Invariant, DateTimeStyles.AssumeUniversal, out DateTimeOffset date) => Moments.Of(date),
        ("time", TimeOnly time) => Moments.Of(time),
        ("time", TimeSpan { Ticks: >= 0 and < TimeSpan.TicksPerDay } span) => Moments.Of(TimeOnly.FromTimeSpan(span)),
        ("time", string text) when TimeOnly.TryParseExact(text, ["HH:mm", "HH:mm:ss.FFFFFFF"], Invariant, DateTimeStyles.None, out TimeOnly time) => Moments.Of(time),
        _ => null,
    };
}
