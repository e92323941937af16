using System.Data;
using System.Globalization;
using System.Text.Json;
using System.Text.Json.Nodes;

internal static class RecordCases
{
    private enum Size { Small, Medium, Large }

    private static readonly DateTime Start = new(2023, 12, 30, 23, 59, 59);
    private static readonly JsonSerializerOptions SnakeCase = new() { PropertyNamingPolicy = JsonNamingPolicy.SnakeCaseLower };

    [Case]
    private static void ColumnsKeepTheirTypes()
    {
        DateTimeOffset tokyo = new(1970, 1, 1, 9, 0, 1, TimeSpan.FromHours(9));
        var row = new
        {
            Long = long.MaxValue, Money = 1.25m, Flag = true, Count = (int?)3, Text = (string?)"é😀", Size = (Size?)Size.Large, Id = Guid.Empty, Small = (Half)2,
            Date = (DateTime?)DateTime.UnixEpoch.AddTicks(-10), Zoned = tokyo, Local = tokyo.LocalDateTime, Day = new DateOnly(1970, 1, 2), Time = new TimeOnly(0, 0, 2),
            Span = TimeSpan.FromMinutes(1.5),
        };
        var gaps = row with { Count = null, Text = null, Size = null, Date = null };
        using Table table = Table.From(Enumerable.Range(0, 1000).Select(i => i == 1 ? gaps : row).Where(_ => true));
        Equal(table.Length, 1000);
        Same(table.FeatureNames.Take(3), ["Long", "Money", "Flag"]);
        Holds("long", long.MaxValue, long.MaxValue);
        Holds("money", 1.25, 1.25);
        Holds("flag", true, true);
        Holds("count", 3, double.NaN);
        Holds("text", "é😀", "");
        Holds("size", "Large", "");
        Holds("id", $"{Guid.Empty}", $"{Guid.Empty}");
        Holds("small", 2f, 2f);
        Holds("date", -1, long.MinValue);
        Holds("zoned", 1_000_000L, 1_000_000L);
        Holds("local", 1_000_000L, 1_000_000L);
        Holds("day", 86_400_000_000, 86_400_000_000);
        Holds("time", 2_000_000L, 2_000_000L);
        Holds("span", 90.0, 90.0);

        void Holds<T>(string name, T value, T second) => Same(table[name].ToArray<T>(), Enumerable.Range(0, 1000).Select(i => i == 1 ? second : value), name);
    }

    [Case]
    private static void TextsAreKeptWhetherOrNotTheyRepeat()
    {
        Random random = new(0);
        string[] texts = [.. Enumerable.Range(0, 3000).Select(_ => new string('é', random.Next(3) * 20) + random.Next(300))];
        using Table table = Table.From(texts.Select(text => new { Text = text, Label = text }), "Label");
        Same(table["text"].ToArray<string>(), texts);
        IReadOnlyList<string> classes = table.ClassNames;
        Same(classes, texts.Distinct().Order(StringComparer.Ordinal));
        Same(table.Y.ToArray<int>().Select(at => classes[at]), texts);
    }

    [Case]
    private static void AQueryAndACsvFileGiveTheSameTable()
    {
        using DataTable rows = new() { Columns = { { "Blob", typeof(byte[]) }, { "Kind", typeof(string) }, { "Price", typeof(decimal) }, { "Sold", typeof(DateTime) } } };
        rows.Rows.Add(new byte[1], "b", 1.5m, Start);
        rows.Rows.Add(null, "a", null, null);
        string path = Scratch("rows.csv");
        File.WriteAllText(path, "Kind;Price;Sold\nb;1,5;30.12.2023 23:59:59\na;;\n");
        using Table queried = Table.From(rows.CreateDataReader(), "kind", ignore: 0);
        using Table read = Table.ReadCsv(path, "kind", new() { Dates = "sold", Missing = Missing.Keep });
        foreach (Table table in new[] { queried, read })
        {
            Same(table.ClassNames, ["a", "b"]);
            Same(table.Y.ToArray<int>(), [1, 0]);
            Same(table.Matrix().ToArray<float>(), [1.5f, float.NaN]);
            Same(table["sold"].ToArray<long>(), [(Start - DateTime.UnixEpoch).Ticks / 10, long.MinValue]);
        }

        Throws<ArgumentException>(() => Table.From(rows.CreateDataReader()), "Blob", "Byte[]", "ignore");
        Throws<ArgumentException>(() => Table.From(rows.CreateDataReader(), "price", "blob"), "row 1", "Price is missing");
        Throws<ArgumentException>(() => Table.ReadParquet(path), "rows.csv", "Parquet");

        Throws<ArgumentException>(() => Table.From(new UntypedColumn(10L, 10.5)), "Price", "Double", "CAST");
        using Table widened = Table.From(new UntypedColumn(10.5, DBNull.Value, 10L));
        Same(widened.Matrix().ToArray<float>(), [10.5f, float.NaN, 10]);
    }

    [Case]
    private static void BadRecordsAreRefused()
    {
        Throws<ArgumentException>(() => Table.From([new { A = 1, Tags = new List<int>() }]), "Tags", "ignore");
        Throws<ArgumentException>(() => Table.From([new { A = 1 }], label: "B"), "'B'", "'A'");
        Throws<ArgumentException>(() => Table.From([new { A = 1 }, null]), "Record 1 is null");
        Throws<ArgumentException>(() => Table.From(Array.Empty<Parcel>()), "no rows");
        Throws<ArgumentException>(() => Table.From(["text"]), "no record");
        Throws<FormatException>(() => Table.From(Enumerable.Range(0, 2).Select(_ => new { A = int.Parse("?", CultureInfo.InvariantCulture) })));
    }

    [Case]
    private static async Task RecordsAreServedAsTheirTableIsTrained()
    {
        Parcel[] parcels = [.. Enumerable.Range(0, 200).Select(Parcel.Number)];
        using Table table = Table.From(parcels, label: "Size");
        Same(table.ClassNames, ["Small", "Medium", "Large"]);
        TableEncoding encoding = table.Encode(new() { ["Depot"] = EncodeAs.OneHot }, verbose: false);
        That(encoding.Report.Contains("date: trend, hour, weekday, season"));
        var (inputs, features) = encoding;
        Utils.SetRandomSeed(0);
        using var model = new Model(inputs, Layers.Dense(3, activation: "softmax").Apply(features));
        model.Compile(Optimizers.Adam(0.2), "sparse_categorical_crossentropy", metrics: ["accuracy"]);
        That(model.Fit(table, epochs: 15, batchSize: 100, validationData: table, verbose: 0)["val_accuracy"][^1] > 0.9);

        Parcel[] fresh = [.. parcels[..40], new(null, 7, long.MinValue, null, null, null, default, Size.Small), parcels[1] with { Sent = new(1969, 5, 5, 5, 5, 5), City = "new" }];
        using Table freshTable = Table.From(fresh, ignore: "Size");
        NDArray expected = model.Predict(freshTable);
        Close(model.PredictRecords(fresh), expected);
        Equal(model.PredictRecords(fresh[..0]).Shape, (0, 3));
        JsonElement json = JsonSerializer.SerializeToElement(fresh, SnakeCase);
        foreach (string path in new[] { Scratch("m.onnx"), Scratch("m") })
        {
            model.Export(path);
            using Predictor served = Predictor.Load(path);
            Close(served.PredictRecords(fresh), expected, 1e-5);
            Close(served.Predict(freshTable), served.PredictRecords(fresh), 0);
            Close(await served.PredictRecordsAsync(json.EnumerateArray()), served.PredictRecords(fresh), 0);
            Same(served.Classify(fresh).Select(it => it.Name), expected.ArgMax(1).ToArray<long>().Select(at => $"{(Size)at}"));
            Same(served.Classify(fresh).Select(it => it.Index), model.Classify(fresh).Select(it => it.Index));
            Equal(served.PredictRecords(fresh[..0]).Shape, (0, 3));

            JsonObject one = JsonObject.Create(json[0])!;
            Close(served.PredictRecords([With("sent", "2023-12-31T08:59:59+09:00")]), served.PredictRecords([one]), 0);
            Close(served.PredictRecords([one.ToDictionary()]), served.PredictRecords([one]), 0);
            Throws<ArgumentException>(() => served.PredictRecords([new { Kilos = 1 }]), "no \"Depot\"");
            Throws<ArgumentException>(() => served.PredictRecords([one, With("sent", "01/02/2024")]), "record 1", "Sent", "01/02/2024");
            Throws<ArgumentException>(() => served.PredictRecords([With("sent", 1704067200)]), "Sent", "a date");
            Throws<ArgumentException>(() => served.PredictRecords([With("kilos", "1,5")]), "Kilos", "number");
            Throws<ArgumentException>(() => served.PredictRecords([With("kilos", 1e39)]), "Kilos", "finite");
            Throws<ArgumentException>(() => served.PredictRecords([With("city", 2)]), "City", "text");
            Throws<ArgumentException>(() => served.PredictRecords([With("depot", 2.5)]), "Depot", "whole");
        }

        JsonObject With(string name, JsonNode value)
        {
            JsonObject changed = JsonObject.Create(json[0])!;
            changed[name] = value;
            return changed;
        }
    }

    private readonly record struct Parcel(decimal? Kilos, long Depot, long Meter, string? City, bool? IsFragile, DateTime? Sent, TimeOnly Cutoff, Size Size)
    {
        public static Parcel Number(int i) => new(
            i % 11 == 5 ? null : (i % 3) + (i % 7 / 10m), (1L << 60) + (i % 4), (1L << 40) + (i % 9), $"city {i % 40}", i % 5 == 1 ? null : i % 2 == 0,
            Start.AddHours(i * 53.5), new(i % 24, 30), (Size)(i % 3));
    }
}
