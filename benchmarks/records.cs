// Table.From against copying the same records to an array for each column.
using System.Diagnostics;
using System.Globalization;
using KerasCompat;

int rows = int.Parse(args[0], CultureInfo.InvariantCulture);
string[] cities = ["Lyon", "São Paulo", "Cork"];
Random random = new(0);
List<Trip> trips = [.. Enumerable.Range(0, rows).Select(i => new Trip(
    i, random.Next(5), random.NextDouble(), i % 20 == 0 ? null : random.NextSingle(), i % 2 == 0, cities[i % 3], $"driver {random.Next(rows)}",
    (DayOfWeek)(i % 7), DateTime.UnixEpoch.AddMinutes(i), random.Next(9999) / 100m))];

(string Name, Action Work)[] ways =
[
    ("Copying to arrays by hand", () => GC.KeepAlive(ByHand(trips))),
    ("`Table.From`", () => Table.From(trips, label: "Fare").Dispose()),
    ("`Table.From`, then `Split`, which makes Python's strings", FromAndSplit),
];
double[][] rounds = [.. Enumerable.Range(0, 8).Select(_ => Array.ConvertAll(ways, way => Milliseconds(way.Work))).Skip(1)];
for (int i = 0; i < ways.Length; i++)
{
    Console.WriteLine(FormattableString.Invariant($"| {ways[i].Name} | {Median(rounds.Select(it => it[i])):F0} | {Median(rounds.Select(it => it[i] / it[0])):F2} |"));
}

void FromAndSplit()
{
    using Table table = Table.From(trips, label: "Fare");
    var (first, second) = table.Split(0.8);
    first.Dispose();
    second.Dispose();
}

static double Median(IEnumerable<double> values) => values.Order().ElementAt(values.Count() / 2);

static double Milliseconds(Action work)
{
    GC.Collect();
    long started = Stopwatch.GetTimestamp();
    work();
    return Stopwatch.GetElapsedTime(started).TotalMilliseconds;
}

static object ByHand(List<Trip> trips)
{
    int rows = trips.Count;
    var (ids, riders, km, tips, shared) = (new long[rows], new int[rows], new double[rows], new float[rows], new bool[rows]);
    var (cities, drivers, days, starts, fares) = (new string[rows], new string[rows], new int[rows], new long[rows], new double[rows]);
    for (int i = 0; i < rows; i++)
    {
        Trip trip = trips[i];
        (ids[i], riders[i], km[i], tips[i], shared[i]) = (trip.Id, trip.Riders, trip.Km, trip.Tip ?? float.NaN, trip.IsShared);
        (cities[i], drivers[i], days[i], starts[i], fares[i]) = (trip.City, trip.Driver, (int)trip.Day, trip.Start.Ticks, (double)trip.Fare);
    }

    return (ids, riders, km, tips, shared, cities, drivers, days, starts, fares);
}

internal sealed record Trip(long Id, int Riders, double Km, float? Tip, bool IsShared, string City, string Driver, DayOfWeek Day, DateTime Start, decimal Fare);
