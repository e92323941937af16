using System.Collections;
using System.Collections.Concurrent;
using System.Data;
using System.Reflection;
using System.Runtime.CompilerServices;
using System.Text.Json;
using System.Text.Json.Nodes;

namespace KerasCompat;

/// <summary>Makes a model's inputs of records: objects, dictionaries or JSON. It needs no Python.</summary>
internal sealed class RecordInputs
{
    /// <summary>The metadata that names the column and the kind of each input that <see cref="Table.Encode"/> made.</summary>
    public const string MetadataKey = "columns";

    private static readonly ConditionalWeakTable<IReadOnlyList<TensorSpec>, RecordInputs> Known = [];

    private readonly ConcurrentDictionary<Type, MemberInfo[]> members = new();
    private readonly RecordColumn[] columns;

    public RecordInputs(IEnumerable<TensorSpec> inputs, string? metadata)
    {
        try
        {
            JsonNode? marked = JsonNode.Parse(metadata ?? "{}");
            columns = [.. inputs.Select(spec => new RecordColumn(spec, (string?)marked?[spec.Name]?["column"] ?? spec.Name, (string?)marked?[spec.Name]?["kind"]))];
        }
        catch (Exception error) when (error is JsonException or InvalidOperationException)
        {
            throw new InvalidOperationException($"The model's metadata \"{MetadataKey}\" is damaged, or was written by another tool.", error);
        }

        if (Array.Find(columns, column => column.Kind is not (null or "number" or "precise" or "date" or "time" or "text" or "code")) is RecordColumn newer)
        {
            throw new InvalidOperationException($"The column {newer.Name} is of the kind \"{newer.Kind}\", which this release lacks. Update KerasCompat.");
        }
    }

    public static Dictionary<string, NDArray> From<T>(IPredictor predictor, IEnumerable<T> records) => Of(predictor).From(records);

    /// <summary>Takes an object with a list for each column.</summary>
    public static Dictionary<string, NDArray> FromColumns(IPredictor predictor, JsonElement lists)
    {
        RecordInputs inputs = Of(predictor);
        inputs.RequireColumns();
        return inputs.columns.Zip(inputs.Values(lists, "The request")).ToDictionary(
            pair => pair.First.Spec.Name,
            pair => pair.Second is JsonElement { ValueKind: JsonValueKind.Array } list
                ? pair.First.ToArray([.. list.EnumerateArray().Cast<object>()])
                : throw new ArgumentException($"\"{pair.First.Name}\" must be a list, with a value for each record."));
    }

    /// <summary>JSON can escape half of a surrogate pair, which its reader then refuses to give.</summary>
    public static string Decoded(Func<string?> read)
    {
        try
        {
            return read()!;
        }
        catch (InvalidOperationException error)
        {
            throw new ArgumentException("A JSON string is not valid Unicode.", error);
        }
    }

    /// <summary>An array for each input, in order. A table lives in Python, so this alone calls it.</summary>
    public NDArray[] FromTable(Table table) => Py.Call<NDArray[]>(
        "tables.for_predictor", table, Array.ConvertAll(columns, it => (it.Spec.Name, it.Name, it.Kind, it.Spec.DType, it.Spec.Shape?.Rank ?? 2)));

    public Dictionary<string, NDArray> From<T>(IEnumerable<T> records)
    {
        RequireColumns();
        List<object?>[] values = Array.ConvertAll(columns, _ => new List<object?>());
        foreach (T record in Arguments.Required(records))
        {
            object?[] row = Values(record, $"Record {values[0].Count}");
            for (int i = 0; i < row.Length; i++)
            {
                values[i].Add(row[i]);
            }
        }

        return columns.Zip(values).ToDictionary(pair => pair.First.Spec.Name, pair => pair.First.ToArray(pair.Second));
    }

    private static RecordInputs Of(IPredictor predictor) =>
        Known.GetValue(Arguments.Required(predictor).Inputs, inputs => new(inputs, predictor.Metadata.GetValueOrDefault(MetadataKey)));

    /// <summary>Null for a record that has members of its own.</summary>
    private static IEnumerable<(string Name, object? Value)>? Entries(object record) => record switch
    {
        JsonElement { ValueKind: JsonValueKind.Object } json => json.EnumerateObject().Select(it => (Decoded(() => it.Name), (object?)it.Value)),
        JsonObject json => json.Select(it => (it.Key, (object?)it.Value)),
        IEnumerable<KeyValuePair<string, object?>> pairs => pairs.Select(it => (it.Key, it.Value)),
        IDictionary named => named.Keys.OfType<string>().Select(key => (key, named[key])),
        IDataRecord row => Enumerable.Range(0, row.FieldCount).Select(at => (row.GetName(at), (object?)row.GetValue(at))),
        _ => null,
    };

    private void RequireColumns()
    {
        RecordColumn? wide = Array.Find(columns, it => it.Kind is null && it.Spec.Shape is { } shape && !(shape.Rank == 1 || (shape.Rank == 2 && shape[1] == 1)));
        if (wide is not null || columns is [])
        {
            throw new InvalidOperationException(
                $"Records need a model with an input for each property, as Table.Encode makes them. This one takes {wide?.Spec.ToString() ?? "no named inputs"}: call Predict.");
        }
    }

    /// <summary>A value for each column.</summary>
    private object?[] Values(object? record, string owner)
    {
        if (record is null || RecordColumn.IsValue(record))
        {
            return record is not null && columns.Length == 1
                ? [record]
                : throw new ArgumentException($"{owner} must have a value for each of {string.Join(", ", columns.Select(column => column.Name))}, by name.");
        }

        if (Entries(record) is not { } entries)
        {
            return Array.ConvertAll(members.GetOrAdd(record.GetType(), MembersFor), member => RecordMembers.Read(member, record));
        }

        Dictionary<string, object?> named = [];
        foreach ((string name, object? value) in entries)
        {
            named[name] = value;
        }

        return Array.ConvertAll(columns, column => named[column.Find(named.Keys, columns, owner)]);
    }

    private MemberInfo[] MembersFor(Type type)
    {
        Dictionary<string, MemberInfo> named = RecordMembers.Of(type).ToDictionary(member => member.Name);
        string owner = type.IsDefined(typeof(CompilerGeneratedAttribute), false) ? "The record" : type.Name;
        return Array.ConvertAll(columns, column => named[column.Find(named.Keys, columns, owner)]);
    }
}
