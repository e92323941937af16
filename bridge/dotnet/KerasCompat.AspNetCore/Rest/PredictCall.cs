using System.Text.Json;
using Microsoft.AspNetCore.Http;

namespace KerasCompat.AspNetCore;

/// <summary>A call of <c>:predict</c>, in the protocol's row form or its column form. It is answered in the form that it came in.</summary>
internal sealed class PredictCall
{
    private readonly HostedPredictor predictor;
    private readonly bool isInRows;

    /// <exception cref="ArgumentException">The body is not such a call, or does not fit the model.</exception>
    /// <exception cref="BadHttpRequestException">It has too many rows.</exception>
    public PredictCall(HostedPredictor predictor, ReadOnlyMemory<byte> body)
    {
        this.predictor = predictor;
        using JsonDocument document = RequestBody.Parse(body, nan: TakesRecords ? "null" : RequestBody.NaN);
        JsonElement root = document.RootElement, columns = default, rows = default;
        if (root.ValueKind != JsonValueKind.Object || (isInRows = root.TryGetProperty("instances", out rows)) == root.TryGetProperty("inputs", out columns))
        {
            throw new ArgumentException($"Expected an object with either \"instances\", a list of rows, or \"inputs\", the columns. The model takes {Listed}.");
        }

        CheckSignature(root);
        Inputs = isInRows ? FromRows(rows) : FromColumns(columns);
    }

    public Dictionary<string, NDArray> Inputs { get; }

    private TensorSpec[] Specs => predictor.Contract.Inputs;

    private bool TakesRecords => predictor.Contract.Columns is not null;

    private string Listed => $"[{string.Join(", ", ModelDocuments.InputsAsSent(predictor.Contract))}]";

    public void WriteAnswer(Utf8JsonWriter json, NDArray[] outputs)
    {
        (string Name, TensorWriter Writer)[] writers = [.. predictor.Outputs.Zip(outputs, (spec, array) => (spec.Name, new TensorWriter(json, spec.Name, array)))];
        json.WriteStartObject();
        if (!isInRows)
        {
            json.WritePropertyName("outputs");
            WriteEach(writer => writer.WriteAll());
        }
        else if (outputs.All(output => output.Rank > 0 && output.Shape[0] == outputs[0].Shape[0]))
        {
            json.WriteStartArray("predictions");
            for (int row = 0; row < outputs[0].Shape[0]; row++)
            {
                WriteEach(writer => writer.WriteNextRow());
            }

            json.WriteEndArray();
        }
        else
        {
            throw new ArgumentException(
                $"The outputs have no rows in common: their shapes are {string.Join(" and ", outputs.Select(output => output.Shape))}. Send \"inputs\" in place of \"instances\".");
        }

        json.WriteEndObject();

        void WriteEach(Action<TensorWriter> write)
        {
            if (writers is [var only])
            {
                write(only.Writer);
                return;
            }

            json.WriteStartObject();
            foreach ((string name, TensorWriter writer) in writers)
            {
                json.WritePropertyName(name);
                write(writer);
            }

            json.WriteEndObject();
        }
    }

    private static bool HasNames(JsonElement value) => value.ValueKind == JsonValueKind.Object && !TensorReader.IsBinary(value);

    private void CheckSignature(JsonElement root)
    {
        string served = predictor.Contract.Signature;
        if (root.TryGetProperty("signature_name", out JsonElement asked)
            && !(asked.ValueKind == JsonValueKind.String && (asked.ValueEquals("") || asked.ValueEquals(served))))
        {
            throw new ArgumentException($"There is no signature {TensorReader.Shown(asked)}. The model serves \"{served}\".");
        }
    }

    private void CheckLength(JsonElement rows)
    {
        if (rows.ValueKind == JsonValueKind.Array && rows.GetArrayLength() > predictor.Options.MaxRequestRows)
        {
            throw new BadHttpRequestException(
                $"A request may have at most {predictor.Options.MaxRequestRows} rows, not {rows.GetArrayLength()}. Send it in parts.", StatusCodes.Status413PayloadTooLarge);
        }
    }

    private Dictionary<string, NDArray> FromRows(JsonElement instances)
    {
        if (instances.ValueKind != JsonValueKind.Array || instances.GetArrayLength() == 0)
        {
            throw new ArgumentException($"Expected \"instances\" to be a list of one or more rows. Received: {TensorReader.Shown(instances)}.");
        }

        CheckLength(instances);
        if (TakesRecords)
        {
            return RecordInputs.From(predictor, instances.EnumerateArray());
        }

        JsonElement[][] rows = [.. instances.EnumerateArray().Select((row, number) => ByInput(row, number))];
        return Specs.Index().ToDictionary(input => input.Item.Name, input => new TensorReader(input.Item).Read(Array.ConvertAll(rows, row => row[input.Index])));
    }

    private Dictionary<string, NDArray> FromColumns(JsonElement inputs)
    {
        Array.ForEach<JsonElement>(inputs.ValueKind == JsonValueKind.Object ? [.. inputs.EnumerateObject().Select(column => column.Value)] : [inputs], CheckLength);
        if (TakesRecords)
        {
            return RecordInputs.FromColumns(predictor, inputs);
        }

        JsonElement[] columns = ByInput(inputs, row: null);
        return Specs.Index().ToDictionary(input => input.Item.Name, input => new TensorReader(input.Item).Read(columns[input.Index]));
    }

    /// <summary>The value for each input, from an object that names them, or from the bare value of an only input.</summary>
    private JsonElement[] ByInput(JsonElement given, int? row)
    {
        if (!HasNames(given))
        {
            return Specs.Length == 1 ? [given] : throw Refusal($"is {TensorReader.Shown(given)}, not an object that names each input");
        }

        var values = new JsonElement[Specs.Length];
        foreach (JsonProperty member in given.EnumerateObject())
        {
            int place = PlaceOf(member.Name);
            values[place >= 0 ? place : throw Refusal($"has the unknown input \"{member.Name}\"")] =
                values[place].ValueKind == JsonValueKind.Undefined ? member.Value : throw Refusal($"has the input \"{Specs[place].Name}\" twice");
        }

        int missing = Array.FindIndex(values, value => value.ValueKind == JsonValueKind.Undefined);
        return missing < 0 ? values : throw Refusal($"lacks the input \"{Specs[missing].Name}\"");

        ArgumentException Refusal(string fault) => new($"{(row is null ? "\"inputs\"" : $"Instance {row}")} {fault}. The model takes {Listed}.");
    }

    /// <summary>.NET's clients change the case of a property's name as they send it.</summary>
    private int PlaceOf(string name) =>
        Array.FindIndex(Specs, spec => spec.Name == name) is >= 0 and int exact
            ? exact
            : Array.FindIndex(Specs, spec => InputRules.AsIdentifier(spec.Name).Equals(InputRules.AsIdentifier(name), StringComparison.OrdinalIgnoreCase));
}
