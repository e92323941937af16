namespace KerasCompat;

/// <summary>The places where a Python environment may be. Looking at them starts no Python.</summary>
internal static class Environments
{
    /// <summary>Where <see cref="KerasRuntime.Provision"/> puts its own.</summary>
    public static string Provisioned => Path.GetFullPath(Path.Combine(Cache, $"environment-{KerasRuntime.Version}"));

    public static bool IsProvisioned => File.Exists(Path.Combine(Provisioned, Facts.CompleteMarker));

    private static string Cache => Value(Facts.CacheVariable) ?? Path.Combine(UserCache, Facts.CacheName);

    private static string UserCache => Facts.UserCacheVariables.Select(Value).FirstOrDefault(folder => folder is not null)
        ?? Path.Combine(Environment.GetFolderPath(Environment.SpecialFolder.UserProfile), Facts.UserCacheInHome);

    /// <summary>The variable's name and value, or nothing if it is not set.</summary>
    public static (string Origin, string Place)[] Named(string variable) => Value(variable) is string value ? [(variable, value)] : [];

    /// <summary>What is tried, in order, when the user names nothing. The PATH comes after these.</summary>
    public static IEnumerable<(string Origin, string Place)> Unnamed() =>
    [
        .. Named("VIRTUAL_ENV"),
        .. Named("CONDA_PREFIX"),
        .. new[] { Environment.CurrentDirectory, AppContext.BaseDirectory }
            .Select(folder => Path.Combine(folder, ".venv")).Where(Directory.Exists).Select(venv => ("a local environment", venv)),
        .. IsProvisioned ? [("provisioned", Provisioned)] : Array.Empty<(string, string)>(),
    ];

    private static string? Value(string variable) => Environment.GetEnvironmentVariable(variable) is { Length: > 0 } value ? value : null;
}
