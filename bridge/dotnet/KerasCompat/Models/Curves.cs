namespace KerasCompat;

/// <summary>Named series of points, which a hand-written loop records and then plots. Any thread may use it.</summary>
/// <param name="xLabel">What the horizontal axis counts.</param>
public sealed class Curves(string xLabel = "step")
{
    private readonly OrderedDictionary<string, List<(double X, double Y)>> series = [];

    /// <summary>A copy of a curve's points, in the order in which they were added.</summary>
    /// <param name="name">The curve's name.</param>
    /// <exception cref="KeyNotFoundException">There is no such curve.</exception>
    public IReadOnlyList<(double X, double Y)> this[string name]
    {
        get
        {
            lock (series)
            {
                return series.TryGetValue(name, out var points)
                    ? [.. points]
                    : throw new KeyNotFoundException($"There is no curve \"{name}\". The curves are: {string.Join(", ", series.Keys)}.");
            }
        }
    }

    /// <summary>Adds a point to a curve, which begins with its first point.</summary>
    /// <param name="name">The curve's name.</param>
    /// <param name="x">The point's place on the horizontal axis.</param>
    /// <param name="y">Its value.</param>
    public void Add(string name, double x, double y)
    {
        lock (series)
        {
            series.TryAdd(Arguments.Required(name), []);
            series[name].Add((x, y));
        }
    }

    /// <summary>Draws the curves to a PNG, SVG or PDF file. It needs matplotlib.</summary>
    /// <param name="path">The file, whose extension gives the format.</param>
    /// <param name="panels">The names to draw in each panel, from the top. Without any, each curve has a panel of its own.</param>
    /// <exception cref="InvalidOperationException">There are no points.</exception>
    /// <exception cref="KeyNotFoundException">A panel names a curve that does not exist.</exception>
    public void Plot(string path, params IReadOnlyList<string>[] panels)
    {
        Dictionary<string, double[][]> curves = [];
        lock (series)
        {
            panels = Arguments.Required(panels).Length > 0 ? panels : [.. series.Keys.Select(name => new[] { name })];
            foreach (string name in panels.SelectMany(names => Arguments.Required(names)))
            {
                IReadOnlyList<(double X, double Y)> points = this[name];
                curves[name] = [[.. points.Select(point => point.X)], [.. points.Select(point => point.Y)]];
            }
        }

        if (curves.Count == 0)
        {
            throw new InvalidOperationException("There is nothing to plot. Add a point first.");
        }

        Py.Call("plots.plot_curves", Arguments.Required(path), Arguments.Required(xLabel), curves, panels);
    }
}
