// The clients of hosting.py. It reads a job on each line, and answers with the requests a second and the median seconds of one.
using System.Diagnostics;
using System.Globalization;
using System.Text.Json;

CultureInfo.CurrentCulture = CultureInfo.InvariantCulture;
byte[][] bodies = [.. File.ReadLines(args[0]).Select(text => JsonSerializer.SerializeToUtf8Bytes(new { instances = new[] { text } }))];
using HttpClient http = new(new SocketsHttpHandler { UseProxy = false });
while (Console.ReadLine()?.Split('\t') is [string url, string clients, string requests])
{
    // Every job sends the same texts, so that all servers do the same work.
    double[] seconds = new double[int.Parse(requests, null)];
    Stopwatch watch = Stopwatch.StartNew();
    await Parallel.ForAsync(0, seconds.Length, new ParallelOptions { MaxDegreeOfParallelism = int.Parse(clients, null) }, async (number, cancellation) =>
    {
        long started = Stopwatch.GetTimestamp();
        using ByteArrayContent body = new(bodies[number % bodies.Length]) { Headers = { ContentType = new("application/json") } };
        using HttpResponseMessage response = await http.PostAsync(url, body, cancellation);
        response.EnsureSuccessStatusCode();
        seconds[number] = Stopwatch.GetElapsedTime(started).TotalSeconds;
    });
    Console.WriteLine($"{seconds.Length / watch.Elapsed.TotalSeconds} {seconds.Order().ElementAt(seconds.Length / 2)}");
}
