using System.Text.Json;
using System.Text.RegularExpressions;

namespace KerasCompat.AspNetCore;

/// <summary>What callers rely on: the first model's inputs, outputs and classes, which each later model must keep.</summary>
internal sealed partial class Contract(ModelDescription first)
{
    public TensorSpec[] Inputs { get; } = first.Inputs;

    public TensorSpec[] Outputs { get; } = first.Outputs;

    public string[]? ClassNames { get; } = first.ClassNames;

    public string Signature { get; } = first.Signature ?? "serving_default";

    // Without the other metadata, which can hold a whole tokenizer.
    public InputRules Rules { get; } = new(first with { Metadata = first.Metadata.Where(entry => entry.Key == RecordInputs.MetadataKey).ToDictionary() });

    /// <summary>The column and the kind of each input, or null if the model does not take records.</summary>
    public JsonElement? Columns { get; } = ColumnsOf(first);

    private string? Activation { get; } = first.Metadata.GetValueOrDefault(ClassScores.ActivationKey);

    /// <summary>For each of the model's inputs its place among ours, and for each of our outputs its place among the model's.</summary>
    /// <exception cref="InvalidDataException">The model would break a caller.</exception>
    public (int[] Inputs, int[] Outputs) Match(ModelDescription model)
    {
        int[] inputs = Places(model.Inputs, Inputs) is int[] found && model.Inputs.Length == Inputs.Length
            ? found
            : throw Differs("takes", model.Inputs, Inputs);

        // The protocol does not name an only output.
        TensorSpec[] given = Outputs.Length == 1 && model.Outputs is [TensorSpec only] ? [only with { Name = Outputs[0].Name }] : model.Outputs;
        int[] outputs = Places(Outputs, given) ?? throw Differs("gives", model.Outputs, Outputs);
        if (!ClassNames.AsSpan().SequenceEqual(model.ClassNames) || Activation != model.Metadata.GetValueOrDefault(ClassScores.ActivationKey))
        {
            throw new InvalidDataException("Its class names, or the kind of their scores, differ from the served model's. Restart the service to change them.");
        }

        if (ColumnsOf(model) is JsonElement columns ? Columns is null || !JsonElement.DeepEquals(columns, Columns.Value) : Columns is not null)
        {
            throw new InvalidDataException("Its columns are of other kinds than the served model's. Restart the service to change them.");
        }

        return (inputs, outputs);

        static InvalidDataException Differs(string verb, TensorSpec[] offered, TensorSpec[] served) => new(
            $"It {verb} [{string.Join(", ", offered.AsEnumerable())}], but the served model {verb} [{string.Join(", ", served.AsEnumerable())}]. Restart the service to change that.");
    }

    private static JsonElement? ColumnsOf(ModelDescription model)
    {
        if (!model.Metadata.TryGetValue(RecordInputs.MetadataKey, out string? columns))
        {
            return null;
        }

        try
        {
            new RecordInputs(model.Inputs, columns).From<object>([]);
            return JsonElement.Parse(columns);
        }
        catch (InvalidOperationException)
        {
            return null; // another tool's use of the key, or a model that also takes whole tensors
        }
    }

    /// <summary>The place of each receiver's source, or null if one has none that it can take.</summary>
    private static int[]? Places(TensorSpec[] receivers, TensorSpec[] sources)
    {
        int[] places = Array.ConvertAll(receivers, receiver => Array.FindIndex(sources, source => SameName(source.Name, receiver.Name)));

        // Keras numbers what has no name, so the same model built twice has dense_1 and then dense_3.
        if (places.Contains(-1) && receivers.Length == sources.Length && receivers.Zip(sources).All(pair => SameName(Stem(pair.First), Stem(pair.Second))))
        {
            places = [.. Enumerable.Range(0, receivers.Length)];
        }

        return places.Index().All(place => place.Item >= 0 && Takes(receivers[place.Index], sources[place.Item])) ? places : null;

        static bool SameName(string left, string right) => InputRules.AsIdentifier(left) == InputRules.AsIdentifier(right);

        static string Stem(TensorSpec spec) => NumberedByKeras().Replace(spec.Name, "$1");
    }

    private static bool Takes(TensorSpec receiver, TensorSpec source) =>
        receiver.DType == source.DType && (receiver.Shape is null
            || (receiver.Shape.Rank == source.Shape?.Rank && receiver.Shape.Zip(source.Shape).All(axis => axis.First is null || axis.First == axis.Second)));

    [GeneratedRegex(@"(\D)_\d+$")]
    private static partial Regex NumberedByKeras();
}
