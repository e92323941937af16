// A part of soak.py: swaps two models back and forth under a service while clients call it. Every row of an answer must be one
// model's, no request may fail, and memory must level off. Arguments: the two models, a file of rows as JSON lines, and the swaps.
using System.Text.Json;
using KerasCompat;

const int Clients = 8;
const double AllowedGrowth = 1.1;
const string Served = "served.onnx";
int swaps = int.Parse(args[3], null);
JsonElement[] rows = [.. File.ReadLines(args[2]).Select(line => JsonElement.Parse(line))];
NDArray x = rows[0].ValueKind == JsonValueKind.String
    ? NDArray.From(Array.ConvertAll(rows, row => row.GetString()!))
    : NDArray.From(Array.ConvertAll(rows, row => row.Deserialize<float[]>()!));
NDArray[] expected = Array.ConvertAll(args[..2], path =>
{
    using Predictor plain = Predictor.Load(path);
    return plain.Predict(x);
});

File.Copy(args[0], Served, overwrite: true);
WebApplicationBuilder builder = WebApplication.CreateBuilder(["--urls", "http://127.0.0.1:0"]);
builder.Logging.SetMinimumLevel(LogLevel.Critical);
builder.Services.AddPredictor("m", Served, options => options.WatchInterval = TimeSpan.FromMilliseconds(20));
await using WebApplication app = builder.Build();
app.MapPredictor("m");
await app.StartAsync();
using HttpClient http = new(new SocketsHttpHandler { UseProxy = false }) { BaseAddress = new(app.Urls.Single()) };

long answers = 0;
using CancellationTokenSource done = new();
Task[] clients = [.. Enumerable.Range(0, Clients).Select(seed => Task.Run(async () =>
{
    for (Random random = new(seed); !done.IsCancellationRequested; Interlocked.Increment(ref answers))
    {
        await Ask(random.Next(rows.Length - 1));
    }
}))];

List<double> megabytes = [];
for (int swap = 1; swap <= swaps && !clients.Any(client => client.IsFaulted); swap++)
{
    await Replace(args[swap % 2], inPlace: swap % 5 == 0);
    using CancellationTokenSource patience = new(TimeSpan.FromMinutes(2));
    while (await Ask(0) != swap % 2)
    {
        await Task.Delay(20, patience.Token);
    }

    megabytes.Add(Environment.WorkingSet / (double)(1 << 20));
}

await done.CancelAsync();
await Task.WhenAll(clients);
double[] fifths = [.. megabytes.Chunk((swaps + 4) / 5).Select(part => part.Average())];
Console.WriteLine($"{swaps} swaps of {Path.GetFileName(args[0])} under {answers} requests, with no failed or mixed answer.");
Console.WriteLine($"Mean resident MB in each fifth of them: {string.Join(", ", fifths.Select(value => $"{value:F0}"))}.");
return fifths[^1] <= AllowedGrowth * fifths[2] ? 0 : throw new InvalidOperationException("Memory did not level off.");

// Which model answered for two rows.
async Task<int> Ask(int first)
{
    using HttpResponseMessage response = await http.PostAsJsonAsync("/v1/models/m:predict", new { instances = rows[first..(first + 2)] });
    JsonElement body = await response.EnsureSuccessStatusCode().Content.ReadFromJsonAsync<JsonElement>();
    NDArray answer = NDArray.From(body.GetProperty("predictions").Deserialize<float[][]>()!);
    int[] models = [.. Enumerable.Range(0, 2).Where(model => answer.AllClose(expected[model][first..(first + 2)], 1e-4, 1e-4))];
    return models is [int only] ? only : throw new InvalidOperationException($"An answer that is not one model's:\n{answer}");
}

// In place, the file stays half-written for long enough to be tried.
static async Task Replace(string source, bool inPlace)
{
    if (!inPlace)
    {
        File.Copy(source, $"{Served}.new");
        File.Move($"{Served}.new", Served, overwrite: true);
        return;
    }

    await using FileStream whole = File.OpenRead(source);
    await using FileStream file = new(Served, FileMode.Create, FileAccess.Write, FileShare.ReadWrite);
    byte[] start = new byte[1 << 16];
    await file.WriteAsync(start.AsMemory(0, await whole.ReadAsync(start)));
    await Task.Delay(100);
    await whole.CopyToAsync(file);
}
