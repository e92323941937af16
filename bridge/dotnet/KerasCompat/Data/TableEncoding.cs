using System.Text.Json;

namespace KerasCompat;

/// <summary>How <see cref="Table.Encode"/> is to treat a column, in place of what its values suggest.</summary>
public enum EncodeAs
{
    /// <summary>Left out: the model has no input for it.</summary>
    Ignore,

    /// <summary>A scaled number. A date keeps only its trend.</summary>
    Number,

    /// <summary>A category, also for whole numbers: one-hot if it has few values, and otherwise embedded.</summary>
    Category,

    /// <summary>A category with a feature for each value, however many there are.</summary>
    OneHot,

    /// <summary>A category with a learned vector for each value, however few there are.</summary>
    Embedding,

    /// <summary>A date's trend and cycles. Text must be in ISO 8601's form, such as <c>2024-01-31T17:45:00</c>.</summary>
    Date,
}

/// <summary>The first layers of a model, as <see cref="Table.Encode"/> learned them. Take it apart with <c>var (inputs, features) = …</c>.</summary>
public sealed class TableEncoding
{
    private TableEncoding((Tensor[], Tensor, string) parts) => (Inputs, Features, Report) = parts;

    /// <summary>The model's inputs, one for each column.</summary>
    public IReadOnlyList<Tensor> Inputs { get; }

    /// <summary>One float32 vector for each row, made of the inputs.</summary>
    public Tensor Features { get; }

    /// <summary>What was chosen for each column, a line for each.</summary>
    public string Report { get; }

    /// <summary>Gives the two ends of the encoding.</summary>
    /// <param name="inputs">The model's inputs, one for each column.</param>
    /// <param name="features">The vector to apply layers to.</param>
    public void Deconstruct(out IReadOnlyList<Tensor> inputs, out Tensor features) => (inputs, features) = (Inputs, Features);

    /// <summary>What was chosen for each column.</summary>
    /// <returns>The <see cref="Report"/>.</returns>
    public override string ToString() => Report;

    internal static TableEncoding Of(Table table, IReadOnlyDictionary<string, EncodeAs>? overrides, bool verbose)
    {
        Dictionary<string, string> named = overrides?.ToDictionary(pair => pair.Key, pair => JsonNamingPolicy.SnakeCaseLower.ConvertName(pair.Value.ToString())) ?? [];
        return new(Py.Call<(Tensor[], Tensor, string)>("tables.encode", table, named, verbose));
    }
}
