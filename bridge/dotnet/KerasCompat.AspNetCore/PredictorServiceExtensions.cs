using System.Diagnostics.Metrics;
using KerasCompat;
using KerasCompat.AspNetCore;
using Microsoft.Extensions.Configuration;
using Microsoft.Extensions.DependencyInjection.Extensions;
using Microsoft.Extensions.Diagnostics.HealthChecks;
using Microsoft.Extensions.Hosting;
using Microsoft.Extensions.Logging;
using Microsoft.Extensions.Options;

namespace Microsoft.Extensions.DependencyInjection;

/// <summary>Registers models with a host.</summary>
public static class PredictorServiceExtensions
{
    private const string Section = "Predictors";

    /// <summary>
    /// Registers a model, which is loaded and warmed as the host starts, and replaced when its file changes. Inject it as
    /// <c>[FromKeyedServices(name)] IPredictor</c>, or as plain <see cref="IPredictor"/> if it is the only one.
    /// It has a health check of the same name.
    /// </summary>
    /// <param name="services">The host's services.</param>
    /// <param name="name">Its key, and its name in URLs: letters, digits, <c>-</c>, <c>_</c> and <c>.</c>.</param>
    /// <param name="path">The model's file or folder, unless the configuration's <c>Predictors:NAME:Path</c> names another.</param>
    /// <param name="configure">Changes the options, after the configuration has.</param>
    /// <returns>The same services.</returns>
    /// <exception cref="ArgumentException">The name has other characters, or is taken.</exception>
    public static IServiceCollection AddPredictor(this IServiceCollection services, string name, string? path = null, Action<HostedPredictorOptions>? configure = null)
    {
        ArgumentNullException.ThrowIfNull(services);
        CheckName(services, name);
        services.AddLogging().AddMetrics();
        services.AddOptions<HostedPredictorOptions>(name).Configure<IServiceProvider>((options, provider) =>
        {
            options.Path = path ?? options.Path;
            provider.GetService<IConfiguration>()?.GetSection($"{Section}:{name}").Bind(options, binder => binder.ErrorOnUnknownConfiguration = true);
            configure?.Invoke(options);
        });
        services.AddSingleton(new Registration(name));
        services.AddKeyedSingleton(name, (provider, _) => Open(provider, name));
        services.AddKeyedSingleton<IPredictor>(name, (provider, _) => provider.GetRequiredKeyedService<HostedPredictor>(name));
        services.TryAddSingleton(TheOnlyOne);
        services.AddHostedService<Starter>();
        services.AddHealthChecks().Add(new HealthCheckRegistration(name, provider => provider.GetRequiredKeyedService<HostedPredictor>(name), null, ["predictor"]));
        return services;
    }

    internal static string[] PredictorNames(this IServiceProvider provider) => [.. provider.GetServices<Registration>().Select(entry => entry.Name)];

    private static void CheckName(IServiceCollection services, string name)
    {
        ArgumentNullException.ThrowIfNull(name);
        if (!name.Any(char.IsLetterOrDigit) || !name.All(letter => char.IsLetterOrDigit(letter) || letter is '-' or '_' or '.'))
        {
            throw new ArgumentException($"A predictor's name has letters, digits, '-', '_' and '.'. Received: \"{name}\".", nameof(name));
        }

        // URLs and configuration ignore case.
        if (services.Any(service => service.ImplementationInstance is Registration other && other.Name.Equals(name, StringComparison.OrdinalIgnoreCase)))
        {
            throw new ArgumentException($"There is already a predictor \"{name}\".", nameof(name));
        }
    }

    private static HostedPredictor Open(IServiceProvider provider, string name)
    {
        HostedPredictorOptions options = provider.GetRequiredService<IOptionsMonitor<HostedPredictorOptions>>().Get(name);
        if (options.Problems().Select(problem => $"{Section}:{name}:{problem}").ToArray() is [_, ..] problems)
        {
            throw new OptionsValidationException(name, typeof(HostedPredictorOptions), problems);
        }

        string root = provider.GetService<IHostEnvironment>()?.ContentRootPath ?? "";
        Telemetry telemetry = new(name, provider.GetRequiredService<ILoggerFactory>(), provider.GetRequiredService<IMeterFactory>());
        return new(name, Path.GetFullPath(Path.Combine(root, options.Path!)), options, telemetry);
    }

    private static IPredictor TheOnlyOne(IServiceProvider provider) => provider.PredictorNames() switch
    {
        [string only] => provider.GetRequiredKeyedService<IPredictor>(only),
        var names => throw new InvalidOperationException($"There are several predictors, [{string.Join(", ", names)}]. Choose one with [FromKeyedServices(name)]."),
    };

    private sealed record Registration(string Name);

    /// <summary>Loads the models before the server listens, so that a bad one stops the start and no request waits for one.</summary>
    private sealed class Starter(IServiceProvider provider) : IHostedService
    {
        public Task StartAsync(CancellationToken cancellationToken)
        {
            Array.ForEach(provider.PredictorNames(), name => provider.GetRequiredKeyedService<IPredictor>(name));
            return Task.CompletedTask;
        }

        public Task StopAsync(CancellationToken cancellationToken) => Task.CompletedTask;
    }
}
